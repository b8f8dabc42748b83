from operator import itemgetter
from typing import Annotated

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import Meta, Raw, Struct, json
from rest_framework.request import Request

from ingest.api.base import IngestView, read_body
from ingest.api.events import ANSWERS, Answer, Rejected
from ingest.api.schema import ERROR, schema_of
from ingest.calls.event import MAX_TAGS, EventError, LoggedEvent, Name
from ingest.sources import json_events
from ingest.sources.agents.log import Reader
from ingest.sources.json_fields import parse
from ingest.sources.labels import Given, fit

_OBJECT = {"type": "object"}


class Part(Struct):
    lines: Raw
    name: str = ""
    user: str = ""
    provider: Name = ""
    tags: Annotated[dict[Name, Name], Meta(max_length=MAX_TAGS)] = {}
    state: Reader | None = None


class AgentLogsView(IngestView):
    @extend_schema(
        operation_id="send_agent_log",
        tags=["Ingest"],
        request={
            "application/json": {
                "type": "object",
                "required": ["lines"],
                "properties": {
                    "lines": {"type": "array", "items": _OBJECT},
                    "name": schema_of(str),
                    "user": schema_of(str),
                    "provider": schema_of(str),
                    "tags": schema_of(dict[str, str]),
                    "state": {"type": ["object", "null"]},
                },
            }
        },
        responses=ANSWERS | {202: {"allOf": [schema_of(Answer), {"properties": {"state": _OBJECT}}]}, 400: ERROR},
    )
    def post(self, request: Request) -> HttpResponse:
        """Takes some lines of a coding agent's log. Send the answer's `state` with the same file's next lines."""
        try:
            part = parse(read_body(request), Part)
        except EventError as error:
            raise json_events.Unreadable(f"The body is not part of a log: {error}.") from None
        reader, lines = part.state or Reader(), json_events.split(bytes(part.lines))
        events: list[tuple[int, LoggedEvent]] = []  # a line may give several
        errors = {}
        for index, line in enumerate(lines):
            try:
                events += [(index, event) for event in reader.read(line, part.name, part.user)]
            except EventError as error:
                errors[index] = str(error)
        given = Given(provider=part.provider, tags=part.tags)
        for _, event in events:
            given.apply(event)
            fit(event)
        outcome = self.take(events, itemgetter(1))
        errors |= {events[position][0]: error for position, error in outcome.rejected}
        rejected = [Rejected(*rejection) for rejection in sorted(errors.items())]
        body = {"accepted": outcome.accepted, "rejected": rejected, "state": reader}
        return HttpResponse(json.encode(body), "application/json", 202)

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import Struct, json
from rest_framework.request import Request

from ingest.api.base import IngestView, read_body
from ingest.api.schema import ERROR, schema_of
from ingest.calls.event import Event
from ingest.intake import accept
from ingest.sources import json_events

_LINES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")
_EVENT = schema_of(Event)


class Rejected(Struct):
    index: int
    error: str


class Answer(Struct):
    accepted: int
    rejected: list[Rejected]


def answer(outcome: accept.Outcome) -> HttpResponse:
    body = Answer(outcome.accepted, [Rejected(*rejection) for rejection in outcome.rejected])
    status = 400 if outcome.rejected and not outcome.accepted else 202
    return HttpResponse(json.encode(body), "application/json", status)


ANSWERS = {202: schema_of(Answer), 400: {"anyOf": [schema_of(Answer), ERROR]}} | dict.fromkeys(
    (401, 403, 413, 503), ERROR
)


class EventsView(IngestView):
    @extend_schema(
        operation_id="send_events",
        tags=["Ingest"],
        request={
            "application/json": {"anyOf": [_EVENT, {"type": "array", "items": _EVENT}]},
            "application/x-ndjson": {"type": "string"},
        },
        responses=ANSWERS,
    )
    def post(self, request: Request) -> HttpResponse:
        """Takes one event, an array or lines of JSON, and answers once the accepted events are durable."""
        items = json_events.split(read_body(request), lines=request.content_type.lower().startswith(_LINES))
        return answer(self.take(items, json_events.decode))

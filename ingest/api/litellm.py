from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from ingest.api.base import IngestView, read_body
from ingest.api.events import ANSWERS, answer
from ingest.sources import json_events, litellm


class LiteLLMView(IngestView):
    @extend_schema(
        operation_id="send_litellm_logs",
        tags=["Ingest"],
        request={"application/json": {"type": "array", "items": {"type": "object"}}},
        responses=ANSWERS,
    )
    def post(self, request: Request) -> HttpResponse:
        """Takes what LiteLLM's HTTP logging callback sends, in any of its log formats."""
        body = read_body(request)
        # LiteLLM calls lines of JSON application/json too.
        payloads = json_events.split(body, lines=bool(json_events.looks_like_lines(body)))
        return answer(self.take(payloads, litellm.read))

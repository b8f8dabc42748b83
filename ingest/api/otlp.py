"""OTLP over HTTP, with the answers that its specification asks for."""

from collections.abc import Callable, Iterator
from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import json
from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.request import Request

from ingest.api.base import IngestView, read_body
from ingest.intake.accept import Outcome
from ingest.sources.otlp import spans, traces, wire

JSON, PROTOBUF = "application/json", "application/x-protobuf"
_BODY = {JSON: {"type": "object"}, PROTOBUF: {"type": "string", "format": "binary"}}
_DOCUMENTED: dict[str, Any] = {
    "tags": ["Ingest"],
    "request": _BODY,
    "responses": {
        (status, kind): body for status in (200, 400, 401, 403, 413, 415, 503) for kind, body in _BODY.items()
    },
}


class ExportView(IngestView):
    @property
    def kind(self) -> str:
        return self.request.content_type.partition(";")[0].strip().lower()

    def records(self, read: Callable[..., Iterator[wire.Record]]) -> Iterator[wire.Record]:
        if self.kind not in _BODY:
            raise UnsupportedMediaType(self.kind, f"Content-Type must be {PROTOBUF} or {JSON}.")
        return read(read_body(self.request), as_json=self.kind == JSON)

    def answer(self, outcome: Outcome, rejected_field: str) -> HttpResponse:
        return HttpResponse(self._body(outcome, rejected_field), self.kind)

    def _body(self, outcome: Outcome, rejected_field: str) -> bytes:
        if not outcome.rejected:
            return b"{}" if self.kind == JSON else b""
        count, cause = len(outcome.rejected), outcome.rejected[0].error
        if self.kind == JSON:
            return json.encode({"partialSuccess": {rejected_field: str(count), "errorMessage": cause}})
        return _protobuf(count, cause).SerializeToString()

    def handle_exception(self, exc: Exception) -> Any:
        failure = super().handle_exception(exc)
        cause = str(failure.data["detail"])
        if self.kind == PROTOBUF:  # a Status has its message in the same field as a partial success
            body, kind = _protobuf(0, cause).partial_success.SerializeToString(), PROTOBUF
        else:
            body, kind = json.encode({"message": cause}), JSON
        headers = {name: failure[name] for name in ("Retry-After", "WWW-Authenticate") if failure.has_header(name)}
        return HttpResponse(body, kind, failure.status_code, headers=headers)


def _protobuf(rejected: int, cause: str) -> Any:
    """The answers for traces and for logs are the same on the wire."""
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    answer = ExportTraceServiceResponse()
    answer.partial_success.rejected_spans, answer.partial_success.error_message = rejected, cause
    return answer


class TracesView(ExportView):
    @extend_schema(operation_id="export_traces", **_DOCUMENTED)
    def post(self, request: Request) -> HttpResponse:
        """Takes an OpenTelemetry export, and records the spans that are model calls."""
        outcome = self.take(traces.read(self.records(wire.spans)), traces.to_event)
        return self.answer(outcome, "rejectedSpans")


class LogsView(ExportView):
    @extend_schema(operation_id="export_logs", **_DOCUMENTED)
    def post(self, request: Request) -> HttpResponse:
        """Takes an OpenTelemetry export, and records Claude Code's API requests and GenAI inference events."""
        outcome = self.take(self.records(wire.logs), spans.from_log)
        return self.answer(outcome, "rejectedLogRecords")

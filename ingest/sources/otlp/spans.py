"""Finds model calls among spans, by the OTel GenAI, OpenInference, OpenLLMetry and Vercel AI SDK conventions."""

from typing import Any
from zlib import crc32

from ingest.calls.event import LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.sources.billers import known_url
from ingest.sources.labels import fit, stable_id
from ingest.sources.otlp import claude_code, outputs
from ingest.sources.otlp.labels import SESSION, USER, tags
from ingest.sources.otlp.wire import Record

RESPONSE_ID = ("gen_ai.response.id", "ai.response.id")
_OPERATIONS = ("chat", "text_completion", "generate_content", "embeddings", "completion", "embedding", "rerank")
_USAGE = ("gen_ai.usage.", "llm.token_count.", "llm.usage.", "anthropic.usage.")
_MODEL = ("gen_ai.request.model", "llm.model_name", "embedding.model_name", "reranker.model_name", "ai.model.id")
_PROVIDER = ("gen_ai.provider.name", "llm.provider", "gen_ai.system", "llm.system")
_URL = ("url.full", "gen_ai.openai.api_base", "llm.openai.api_base", "server.address")
_TIER = ("anthropic.response.service_tier", "openai.response.service_tier", "gen_ai.openai.response.service_tier")
_STREAM = ("gen_ai.request.stream", "gen_ai.is_streaming", "llm.is_streaming")


def from_span(span: Record) -> LoggedEvent | None:
    """Give it a span that `is_call`."""
    return claude_code.read(span) if span.name == claude_code.SPAN else _read(span)


def from_log(log: Record) -> LoggedEvent | None:
    name = log.text("event.name") or log.name
    if name.removeprefix("claude_code.") in claude_code.EVENTS:
        return claude_code.read(log)
    return _read(log) if name == "gen_ai.client.inference.operation.details" else None


def response_id(span: Record) -> str:
    return span.text(*RESPONSE_ID) or outputs.read(span).id or ""


def is_call(span: Record) -> bool:
    """Agents, chains and tools are not, although they may carry the totals of the calls inside them."""
    if span.name == claude_code.SPAN:
        return True
    if kind := span.text("openinference.span.kind"):
        return kind.upper() in ("LLM", "EMBEDDING", "RERANKER")
    if step := span.text("ai.operationId"):
        return ".do" in step
    if operation := span.text("gen_ai.operation.name"):
        return operation in _OPERATIONS or ("gen_ai.response.id" in span.attributes and "agent" not in operation)
    if span.text("traceloop.span.kind", "gen_ai.agent.name", "agent_name") and not span.text(*_MODEL):
        return False
    return "gen_ai.request.model" in span.attributes or any(name.startswith(_USAGE) for name in span.attributes)


def _read(span: Record) -> LoggedEvent | None:
    text = span.text
    body = _response(span)
    model, failed = text(*_MODEL) or outputs.model_asked(span), span.failed or "error.type" in span.attributes
    if not (body["usage"] or body["id"] or model):
        return None
    own_id = span.key if span.span_id else stable_id("otel", span.start, span.end, body, model)
    url = known_url(text(*_URL))
    event = LoggedEvent(
        response=body,
        request_id=None if len(body["id"] or "") >= UNIQUE_ID_LENGTH else own_id,
        upstream_request_id=text("anthropic.request.id", "aws.request_id"),
        url=url,
        provider=None if url else _provider(span),
        model=model,
        timestamp=span.start or span.end or None,
        latency_ms=(span.end - span.start) / 1e6 if 0 < span.start <= span.end < span.start + 10**15 else None,
        status="error" if failed else None,
        streamed=text(*_STREAM) == "True" or "stream" in span.name.lower(),
        session_id=text(*SESSION),
        thread=text("tokenbook.thread", "gen_ai.agent.name"),
        compacted=text("tokenbook.compacted").lower() == "true",
        user=text(*USER),
        tags=tags(span),
        source=f"otlp:{crc32(span.scope.encode()):x}",  # one for each instrumentation
    )
    if span.parent_key:
        event.keys += (Key(Role.ORIGINAL, span.parent_key),)
    if event.request_id:  # with no response id to merge by, a span around another call is a second view of it
        event.keys += (Key(Role.DUPLICATE, own_id),)
    # OpenLLMetry adds a stream's provisional output count to its final one.
    event.overstates_output = span.scope == "opentelemetry.instrumentation.anthropic"
    return fit(event)


def _response(span: Record) -> dict[str, Any]:
    """The provider's own usage is preferred where the span holds it, since only that gives every billed detail."""
    output = outputs.read(span)
    usage = {name: value for name, value in span.attributes.items() if name.startswith(_USAGE)}
    return {
        "id": span.text(*RESPONSE_ID) or output.id,
        "model": span.text("gen_ai.response.model", "llm.response.model_name") or output.model,
        "service_tier": span.text(*_TIER) or output.service_tier,
        "stop_reason": span.text("anthropic.message.stop_reason") or output.stop_reason,
        "usage": output.usage or usage,
    }


def _provider(span: Record) -> str:
    if name := span.text("ai.model.provider"):  # such as anthropic.messages
        return "vertex" if "vertex" in name else name.partition(".")[0]
    return span.text(*_PROVIDER)

"""Finds model calls among spans, by the OTel GenAI, OpenInference, OpenLLMetry and Vercel AI SDK conventions."""

import re
from typing import Any
from zlib import crc32

from ingest.calls.event import LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.formats.fields import fields_under
from ingest.sources.billers import known_url
from ingest.sources.labels import request_id_in, stable_id
from ingest.sources.otlp import claude_code, gemini_cli, outputs
from ingest.sources.otlp.labels import labelled
from ingest.sources.otlp.wire import RESPONSE_HEADER, Record
from pricing.names import provider_id

_INFERENCE_EVENT = "gen_ai.client.inference.operation.details"
RESPONSE_ID = ("gen_ai.response.id", "ai.response.id")
_OPERATIONS = ("chat", "text_completion", "generate_content", "embeddings", "completion", "embedding", "rerank")
_USAGE = ("gen_ai.usage.", "llm.token_count.", "llm.usage.", "anthropic.usage.")
_COUNTS = (*_USAGE, "ai.usage.")
_FRAMEWORKS = ("strands-agents", "gcp.vertex.agent")  # they give their own name as the provider's
_MODEL = ("gen_ai.request.model", "llm.model_name", "embedding.model_name", "reranker.model_name", "ai.model.id")
_PROVIDER = ("gen_ai.provider.name", "llm.provider", "gen_ai.system", "llm.system")
_URL = ("url.full", "gen_ai.openai.api_base", "llm.openai.api_base", "server.address")
_TIER = ("anthropic.response.service_tier", "openai.response.service_tier", "gen_ai.openai.response.service_tier")
_ADK_SEARCHES = "adk.experimental.grounding.query_count"
_may_name_a_call = re.compile(r"ai\.|llm\.|openinference\.|anthropic\.").search
_STREAM = ("gen_ai.request.stream", "gen_ai.is_streaming", "llm.is_streaming")


def from_span(span: Record) -> LoggedEvent | None:
    """Give it a span that `is_call`."""
    event = claude_code.read(span) if span.name == claude_code.SPAN else _read(span)
    if event and span.parent_key:
        event.keys += (Key(Role.ORIGINAL, span.parent_key),)
    return event


def from_log(log: Record) -> LoggedEvent | None:
    name = log.text("event.name") or log.name
    if name.removeprefix("claude_code.") in claude_code.EVENTS:
        return claude_code.read(log)
    if name not in (_INFERENCE_EVENT, *gemini_cli.EVENTS):
        return None
    return gemini_cli.read(log) if gemini_cli.wrote(log) else _read(log)


def response_id(span: Record) -> str:
    return span.text(*RESPONSE_ID) or outputs.read(span).id or ""


def is_call(span: Record) -> bool:
    """Agents, chains and tools are not, although they may carry the totals of the calls inside them."""
    if span.name == claude_code.SPAN:
        return True
    if not _may_name_a_call(" ".join(span.attributes)):  # a quick answer for most spans
        return False
    if span.text("logfire.span_type") == "pending_span":  # it only announces a span that is sent again when it ends
        return False
    if kind := span.text("openinference.span.kind"):
        return kind.upper() in ("LLM", "EMBEDDING", "RERANKER")
    if step := span.text("ai.operationId"):
        return ".do" in step
    if span.scope.startswith("pipecat") and "gen_ai.usage.input_tokens" in span.attributes:
        return True  # its realtime services have operations of their own, such as `llm_response`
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
    provider = _provider(span)
    url = known_url(text(*_URL)) or known_url(_host_of(provider, span))
    headers = _headers(span)
    event = LoggedEvent(
        response=body,
        headers=headers,
        request_id=None if len(body["id"] or "") >= UNIQUE_ID_LENGTH else own_id,
        upstream_request_id=request_id_in(headers) or text("anthropic.request.id", "aws.request_id"),
        url=url,
        provider=None if url else provider,
        format=_format(span, provider),
        model=model,
        timestamp=span.start or span.end or None,
        latency_ms=(span.end - span.start) / 1e6 if 0 < span.start <= span.end < span.start + 10**15 else None,
        status="error" if failed else _status(body["usage"]),
        streamed=text(*_STREAM) == "True" or "stream" in span.name.lower(),
        thread=text("tokenbook.thread", "gen_ai.agent.name"),
        compacted=text("tokenbook.compacted").lower() == "true",
        source=f"otlp:{crc32(span.scope.encode()):x}",  # one for each instrumentation
    )
    if event.request_id:  # with no response id to merge by, a span around another call is a second view of it
        event.keys += (Key(Role.DUPLICATE, own_id),)
    # OpenLLMetry adds a stream's provisional output count to its final one.
    event.overstates_output = span.scope == "opentelemetry.instrumentation.anthropic"
    return labelled(event, span)


def _response(span: Record) -> dict[str, Any]:
    """The provider's own usage is preferred where the span holds it, since only that gives every billed detail."""
    output = outputs.read(span)
    usage: dict[str, Any] = {name: value for name, value in span.attributes.items() if name.startswith(_COUNTS)}
    if output.usage:
        unknown = {name: value for name, value in usage.items() if not fields_under("")[name].known}
        usage = output.usage | {name: value for name, value in unknown.items() if name.startswith(_USAGE)}
    if isinstance(output.raw, dict):
        usage["raw"] = output.raw
    if _ADK_SEARCHES in span.attributes and not output.candidates:
        usage["web_search_requests"] = span.attributes[_ADK_SEARCHES]
    return {
        "id": span.text(*RESPONSE_ID) or output.id,
        "model": span.text("gen_ai.response.model", "llm.response.model_name") or output.model,
        "service_tier": span.text(*_TIER) or output.service_tier,
        "stop_reason": span.text("anthropic.message.stop_reason") or output.stop_reason,
        "usage": usage,
        "candidates": output.candidates,
    }


def _headers(span: Record) -> dict[str, Any]:
    """Those of the response. Older instrumentations write `_` for `-`."""
    names = [name for name in span.attributes if name.startswith(RESPONSE_HEADER)]
    return {name.removeprefix(RESPONSE_HEADER).replace("_", "-").lower(): span.attributes[name] for name in names}


def _status(usage: dict[str, Any]) -> str | None:
    """Logfire marks the Claude Agent SDK's counts as partial, since their output is a placeholder."""
    return "incomplete" if "gen_ai.usage.partial.input_tokens" in usage else None


def _format(span: Record, provider: str) -> str | None:
    """Pipecat passes on each provider's own input count, so Anthropic's and Bedrock's exclude the cache."""
    if span.scope.startswith("pipecat") and provider_id(provider) in ("anthropic", "aws"):
        return "otel_exclusive"
    return None


def _host_of(provider: str, span: Record) -> str:
    """LiveKit names the provider by its host, and Bedrock's prices need the region that AWS's spans give apart."""
    if provider_id(provider) == "aws" and (region := span.text("cloud.region", "aws.region")):
        return f"bedrock-runtime.{region}.amazonaws.com"
    return provider if "." in provider else ""


def _provider(span: Record) -> str:
    if name := span.text("ai.model.provider"):  # such as anthropic.messages
        return "vertex" if "vertex" in name else name.partition(".")[0]
    name = span.text(*_PROVIDER)
    return "" if name in _FRAMEWORKS else name

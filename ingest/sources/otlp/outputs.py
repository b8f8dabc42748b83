"""Reads the provider's response where a span holds it as JSON, which is often the only place that has its id."""

import re
from typing import Any

from msgspec import DecodeError, Struct, json, structs

from ingest.formats.ai_sdk import provider_facts
from ingest.formats.loose_json import has_too_many_containers, mend
from ingest.sources.otlp.wire import Record

_CUT_SHORT = re.compile(r'\{"id": ?"((?:msg_|chatcmpl-|resp_|gen-)[\w-]+)"').match
_VERCEL = "ai.usage."
_VERCEL_METADATA = "ai.response.providerMetadata"


class Output(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: dict[str, Any] | None = None
    service_tier: Any = None
    stop_reason: Any = None
    raw: Any = None  # the provider's usage, where it may be only a part of what the span counts
    candidates: Any = None  # Gemini's, for their paid searches


def read(span: Record) -> Output:
    attributes = span.attributes
    if "ai.operationId" in attributes or _VERCEL_METADATA in attributes:
        return _from_vercel(span)
    if "gcp.vertex.agent.llm_response" in attributes:
        return _from_adk(span)
    if "gen_ai.usage.raw" in attributes:  # Logfire
        return Output(raw=parsed(span.text("gen_ai.usage.raw")))
    if "response_data" in attributes:  # Logfire's earlier versions
        match parsed(span.text("response_data")):
            case {"usage": dict(raw)}:
                return Output(raw=raw)
    if metrics := span.text("lk.llm_metrics", "lk.realtime_model_metrics"):  # LiveKit's attributes may omit the cache
        match parsed(metrics):
            case {"prompt_tokens": int()} | {"input_tokens": int()} | {"promptTokens": int()} as counts:
                return Output(usage=counts)
    if not (value := span.text("output.value")):
        return Output()
    match parsed(value):
        case {"llm_output": {"id": str(id)}} | {
            "generations": [[{"message": {"kwargs": {"response_metadata": {"id": str(id)}}}}]]
        }:
            return Output(id)  # LangChain
        case {"response_id": str(id), "model_version": str(model)}:
            return Output(id, model)  # Gemini
        # The output may also be the model's own answer in JSON, so an id alone is not enough.
        case {"id": str(id), "model": str(model), **body} if "object" in body or body.get("type") == "message":
            usage = given if isinstance(given := body.get("usage"), dict) else None
            return Output(id, model, usage, body.get("service_tier"), body.get("stop_reason"))
        case None if found := _CUT_SHORT(value):
            return Output(found[1])
    return Output()


def model_asked(span: Record) -> str:
    """OpenInference names it nowhere else on a failed call."""
    match parsed(span.text("llm.invocation_parameters", "embedding.invocation_parameters")):
        case {"model": str(model)}:
            return model
    return ""


def _from_adk(span: Record) -> Output:
    match parsed(span.text("gcp.vertex.agent.llm_response")):
        case {"usage_metadata": dict(usage), **response}:
            output = Output(candidates=[{"grounding_metadata": response.get("grounding_metadata")}])
            if span.text("gen_ai.usage.output_tokens") == str(usage.get("total_token_count")):
                return structs.replace(output, usage=usage)  # early versions give the total as the output
            return structs.replace(output, raw=usage)
    return Output()


def _from_vercel(span: Record) -> Output:
    """Version 7 of the AI SDK counts in `gen_ai.usage.*`, and earlier ones in `ai.usage.*`."""
    usage = _vercel_usage(span) if "ai.operationId" in span.attributes else None
    facts = provider_facts(parsed(span.text(_VERCEL_METADATA)), usage or {})
    output = Output(service_tier=facts.get("service_tier"), candidates=facts.get("candidates"))
    raw = facts.get("usage", {})
    if {"input_tokens", "output_tokens", "cache_read_input_tokens"} <= raw.keys():  # the whole of Anthropic's usage
        return structs.replace(output, usage=raw)
    return structs.replace(output, usage=usage, raw=raw or None)


def _vercel_usage(span: Record) -> dict[str, Any]:
    counts = {name.removeprefix(_VERCEL): count for name, count in span.attributes.items() if name.startswith(_VERCEL)}
    if "tokens" in counts:  # an embedding
        return {"promptTokens": counts["tokens"], "totalTokens": counts["tokens"]}
    nested: dict[str, Any] = {name: count for name, count in counts.items() if "Details" not in name}
    for name, count in counts.items():
        group, _, part = name.partition(".")
        if group.endswith("Details"):
            nested.setdefault(group, {})[part] = count
    return nested


def parsed(text: str) -> Any:
    encoded = text.encode()
    try:
        return None if has_too_many_containers(encoded) else json.decode(mend(encoded))
    except (DecodeError, RecursionError):
        return None

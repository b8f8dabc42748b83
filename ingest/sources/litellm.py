"""The payloads of LiteLLM's HTTP logging callback."""

import re
from typing import Any

from msgspec import Raw, Struct, field

from ingest.calls.event import MAX_TAGS, EventError, LoggedEvent
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.formats.normalize import normalize
from ingest.formats.scrub import scrub
from ingest.formats.tools import count_tools
from ingest.formats.values import dicts
from ingest.sources.billers import known_url
from ingest.sources.json_fields import parse
from ingest.sources.labels import fit, request_id_in, tags_from_words
from ingest.times import parse_time
from pricing.items import ITEMS

_GENERATED = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").fullmatch


class Metadata(Struct):
    """A label may be of any type, since a caller sets it."""

    usage_object: dict[str, Any] | None = None
    user_api_key_alias: Any = None
    user_api_key_team_alias: Any = None
    user_api_key_user_email: Any = None
    user_api_key_user_id: Any = None


class Hidden(Struct):
    additional_headers: dict[str, Any] | None = None


class Payload(Struct):
    id: str | None = None
    call_type: str | None = None
    litellm_call_id: str | None = None
    trace_id: Any = None
    session_id: Any = None
    status: str | None = None
    stream: bool | None = None
    cache_hit: bool | None = None
    model: str | None = None
    model_group: str | None = None
    custom_llm_provider: str | None = None
    api_base: str | None = None
    start: float | str | None = field(default=None, name="startTime")
    end: float | str | None = field(default=None, name="endTime")
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    end_user: Any = None
    request_tags: Any = None
    metadata: Metadata | None = None
    hidden_params: Hidden | None = None
    cost_breakdown: Any = None
    response: Any = None


def read(text: Raw | bytes) -> LoggedEvent | None:
    call = parse(text, Payload)
    if "mcp" in (call.call_type or ""):
        return None
    if not (call.id or call.litellm_call_id):
        raise EventError("id: the payload needs `id` or `litellm_call_id`")
    start, end = parse_time(call.start), parse_time(call.end)
    meta, url = call.metadata or Metadata(), known_url(call.api_base or "")
    response = call.response if isinstance(call.response, dict) else {}
    headers = (call.hidden_params and call.hidden_params.additional_headers) or {}
    body = {name: response.get(name) for name in ("model", "service_tier", "provider")}
    if body["model"] == call.model_group:  # the proxy answers under the alias that it was asked for
        del body["model"]
    usage = _usage(call, meta)
    if not call.cache_hit:
        usage |= _search_units(response)
    if usage and not call.cache_hit:
        body |= _tool_calls(call, response)
        usage |= _unexplained_fee(call, body, usage)
    event = LoggedEvent(
        response=body | {"id": call.id, "usage": usage},
        request_id=call.litellm_call_id if len(call.id or "") < UNIQUE_ID_LENGTH else None,
        upstream_request_id=request_id_in(headers, "llm_provider-") or request_id_in(headers),
        headers=None if call.cache_hit else headers,
        url=url,
        provider=None if url else call.custom_llm_provider,
        model=_model(call),
        timestamp=call.start,
        latency_ms=min(max(end - start, 0) / 1000, 1e9) if start and end else None,
        status="error" if call.status == "failure" else None,
        streamed=call.stream,
        # A session's id also arrives as `trace_id`, which is otherwise a new UUID for each call.
        session_id=call.session_id or (None if _GENERATED(str(call.trace_id)) else call.trace_id),
        user=call.end_user or meta.user_api_key_user_email or _owner(meta),
        tags=_tags(call, meta),
        source="litellm",
    )
    return fit(event)


def _usage(call: Payload, meta: Metadata) -> dict[str, Any]:
    if call.cache_hit:  # LiteLLM answered from its own store, and repeats the first call's counts
        return {"prompt_tokens": 0, "completion_tokens": 0}
    if call.status == "failure" and not call.completion_tokens:  # any prompt count is LiteLLM's guess
        return {}
    usage = meta.usage_object or {}
    if not any(usage.values()) and (call.prompt_tokens or call.completion_tokens):
        usage = {"prompt_tokens": call.prompt_tokens, "completion_tokens": call.completion_tokens}
    if "is_byok" not in usage:  # only OpenRouter's `cost` is a bill
        usage.pop("cost", None)
    return usage if any(usage.values()) else {}


def _search_units(response: dict[str, Any]) -> dict[str, Any]:
    """What a rerank is billed by. LiteLLM's usage has only its tokens."""
    match response:
        case {"meta": {"billed_units": {"search_units": int(units)}}}:
            return {"search_units": units}
    return {}


def _tool_calls(call: Payload, response: dict[str, Any]) -> dict[str, Any]:
    """The parts of the provider's response that show paid tool calls, unless LiteLLM was told to leave it out."""
    shown: dict[str, Any] = {name: response[name] for name in ("output", "tools", "tool_usage") if name in response}
    if groundings := dicts(response.get("vertex_ai_grounding_metadata")):
        shown["candidates"] = [{"groundingMetadata": grounding} for grounding in groundings]
    if "tools" in shown:  # the fee of OpenAI's search depends on the model
        shown["model"] = response.get("model") if response.get("model") != call.model_group else _model(call)
    return shown


def _unexplained_fee(call: Payload, body: dict[str, Any], usage: dict[str, Any]) -> dict[str, Any]:
    """LiteLLM's own estimate of tool fees is no count. Where nothing else shows the tools, it is kept as unread."""
    fee = call.cost_breakdown.get("tool_usage_cost") if isinstance(call.cost_breakdown, dict) else None
    if not fee or count_tools(body) or "is_byok" in usage or "-search-preview" in _model(call):  # its fee is per call
        return {}
    for charged in normalize(scrub(usage)).charged:
        if any(not ITEMS[name].bucket for name in charged.parts):
            return {}
    return {"tool_usage_cost": fee}


def _model(call: Payload) -> str:
    return (call.model or "").removeprefix(f"{call.custom_llm_provider}/")


def _owner(meta: Metadata) -> str | None:
    return None if meta.user_api_key_user_id == "default_user_id" else meta.user_api_key_user_id  # the master key's


def _tags(call: Payload, meta: Metadata) -> dict[str, Any]:
    tags: dict[str, Any] = {"key": meta.user_api_key_alias, "team": meta.user_api_key_team_alias}
    listed = call.request_tags if isinstance(call.request_tags, list) else [call.request_tags]
    return tags | tags_from_words(listed[: MAX_TAGS - len(tags)])

"""Takes the usage, and the few facts around it, out of a response or a stream. The rest is dropped."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from ingest.formats.scrub import scrub
from ingest.formats.streams import overlay
from ingest.formats.tiers import reported_tier

# Keys under which an event, a batch result or an SDK wraps the body or its usage.
_WRAPPERS = frozenset(("message", "response", "interaction", "metadata", "delta", "x_groq", "body", "result"))
_USAGE = ("usage", "usageMetadata", "usage_metadata", "usage_info", "amazon-bedrock-invocationMetrics")
# Bodies with no usage object: Bedrock's Titan and Llama, and Ollama.
_LOOSE_COUNTS = frozenset(
    ("inputTextTokenCount", "prompt_token_count", "generation_token_count", "prompt_eval_count", "eval_count")
)
_TOOL_CALLS = {
    "web_search_call": "web_search",
    "file_search_call": "file_search",
    "code_interpreter_call": "code_execution",
    "image_generation_call": "image_tool_call",
}
_PARTS = "model system tools messages prompt_cache_key text_format reasoning_effort verbosity input service_tier"
MISS_REASONS = ("context_compacted", "previous_message_not_found", *(f"{part}_changed" for part in _PARTS.split()))
USAGE_KEYS = frozenset(_USAGE)


class Body(Struct, gc=False):
    usage: dict[str, Any] = {}
    id: Any = None
    model: Any = None
    created: Any = None
    upstream: Any = None
    service_tier: str = ""
    tools: dict[str, int] = {}  # fees that the usage object does not count
    miss_reason: str = ""
    refused: bool = False
    failed: bool = False
    unfinished: bool = False  # a stream whose counts were still provisional when it ended


def read_body(chunks: Iterable[Any]) -> Body:
    """A whole response is a stream of one chunk."""
    body = Body()
    for chunk in chunks:
        if isinstance(chunk, dict):
            _read(body, chunk, 0)
            if chunk.get("type") in ("message_start", "message_delta"):
                body.unfinished = chunk["type"] == "message_start"
            if "custom_id" in chunk:  # a line of a batch's results
                body.service_tier = "batch"
    return body


def _read(body: Body, part: dict[str, Any], depth: int) -> None:
    for usage in _usages(part):
        body.usage = overlay(body.usage, scrub(usage))
    _read_facts(body, part)
    if depth < 2:
        for key in sorted(_WRAPPERS.intersection(part)):
            # A Responses body echoes the caller's own `metadata`.
            if isinstance(inner := part[key], dict) and not (key == "metadata" and "object" in part):
                known_id = body.id
                _read(body, inner, depth + 1)
                if key == "x_groq":
                    body.id = known_id


def _usages(part: dict[str, Any]) -> list[dict[str, Any]]:
    found = [part[key] for key in _USAGE if key in part]
    if isinstance(meta := part.get("meta"), dict):  # Cohere
        found.append({key: meta[key] for key in ("billed_units", "billedUnits", "tokens") if key in meta})
    if not any(found):
        found = [choice.get("usage") for choice in _dicts(part.get("choices"))]  # Kimi
        if not _LOOSE_COUNTS.isdisjoint(part):
            found.append({key: part[key] for key in sorted(_LOOSE_COUNTS) if key in part})
            if results := _dicts(part.get("results")):
                found.append({"outputTokenCount": _total(results, "tokenCount")})
        embeddings = [entry.get("embeddings") for entry in _dicts(part.get("predictions"))] or part.get("embeddings")
        if statistics := _dicts([entry.get("statistics") for entry in _dicts(embeddings)]):  # Vertex AI
            found.append({"token_count": _total(statistics, "token_count") or _total(statistics, "tokenCount")})
    return _dicts(found)


def _read_facts(body: Body, part: dict[str, Any]) -> None:
    get = part.get
    body.id = get("id") or get("responseId") or get("response_id") or body.id
    body.model = get("model") or get("modelVersion") or get("model_version") or body.model
    body.created = body.created or get("created") or get("created_at") or get("createTime") or get("create_time")
    body.upstream = get("provider") or body.upstream
    body.service_tier = reported_tier(part) or body.service_tier
    body.refused |= get("stop_reason") == "refusal"
    body.failed |= bool(get("error")) or get("status") == "failed"
    if isinstance(details := get("response_metadata"), dict):  # LangChain
        body.model = body.model or details.get("model_name") or details.get("model")
    if "output" in part or "candidates" in part:
        body.tools = _tools(part) or body.tools
    match part:
        case {"diagnostics": {"cache_miss_reason": {"type": why}}} | {"prompt_cache_diagnostics": {"reason": why}}:
            body.miss_reason = why if why in MISS_REASONS else body.miss_reason


def _tools(part: dict[str, Any]) -> dict[str, int]:
    tools: Counter[str] = Counter()
    for item in _dicts(part.get("output")):
        if isinstance(kind := item.get("type"), str) and kind in _TOOL_CALLS and item.get("status") != "failed":
            action = item.get("action")  # opening a page that a search found is free
            tools[_TOOL_CALLS[kind]] += not isinstance(action, dict) or action.get("type") in ("search", None)
    for candidate in _dicts(part.get("candidates")):
        match candidate:
            case {"groundingMetadata": {"webSearchQueries": list(queries)}} | {
                "grounding_metadata": {"web_search_queries": list(queries)}
            }:
                tools["web_search"] += len(queries)
    counted = part.get("tool_usage")
    match counted:
        case {"web_search": {"num_requests": int(searches)}}:
            tools["web_search"] = searches
    match counted:
        case {"image_gen": {"input_tokens": int(given), "output_tokens": int(made)}} if made:
            tools.update(image_tool_input=given, image_tool_output=made)
            del tools["image_tool_call"]
    return {name: count for name, count in tools.items() if 0 < count < 10**9}


def _dicts(value: object) -> list[dict[str, Any]]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _total(entries: list[dict[str, Any]], key: str) -> int | float:
    return sum(count for entry in entries if isinstance(count := entry.get(key), int | float) and abs(count) < 10**15)

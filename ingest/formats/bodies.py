"""Takes the usage, and the few facts around it, out of a response or a stream. The rest is dropped."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from ingest.calls.event import EventError
from ingest.formats.frameworks import RUN_KEYS, as_response, has_running_total
from ingest.formats.scrub import scrub
from ingest.formats.streams import overlay
from ingest.formats.tiers import reported_tier
from ingest.formats.tools import count_blank_queries, count_tools
from ingest.formats.values import dicts

# Keys under which an event, a batch result or an SDK wraps the body. Within a body they hold content.
_WRAPPERS = frozenset(("message", "response", "interaction", "body", "result", "data", "modelOutput"))
_USAGE_HOLDERS = frozenset(("delta", "metadata", "x_groq"))  # these hold content, with usage beside it
_INNER = _WRAPPERS | _USAGE_HOLDERS
_BATCH_LINE = frozenset(("custom_id", "recordId", "key", "processed_time"))
_USAGE = (
    "usage",
    "Usage",
    "usageMetadata",
    "usage_metadata",
    "usage_info",
    "token_usage",
    "usage_metrics",
    "amazon-bedrock-invocationMetrics",
)
# Bodies whose counts are fields of their own: Bedrock's Titan and Llama, Gemini's batched embeddings, and Ollama.
_LOOSE_COUNTS = frozenset(
    """inputTextTokenCount totalOutputTextTokenCount prompt_token_count generation_token_count tokenCount
    prompt_eval_count eval_count""".split()  # noqa: SIM905
)
_is_count = re.compile(r"token_?count$|eval_count$|tokens_details$", re.I).search
_FAILED = ("error", "errored", "expired", "canceled")
_CHANGEABLE = "model system tools messages prompt_cache_key text_format reasoning_effort verbosity input service_tier"
MISS_REASONS = ("context_compacted", "previous_message_not_found", *(f"{part}_changed" for part in _CHANGEABLE.split()))
USAGE_KEYS = frozenset((*_USAGE, "totalUsage"))


class Body(Struct, gc=False):
    """What is kept of a response or a stream."""

    usage: dict[str, Any] = {}
    id: Any = None
    model: Any = None
    created: Any = None
    upstream: Any = None
    service_tier: str = ""
    tools: dict[str, int] = {}  # fees that the usage object does not count
    blank_queries: int = 0  # Gemini's search queries, where every one is empty
    miss_reason: str = ""
    refused: bool = False
    failed: bool = False
    unfinished: bool = False  # a stream whose counts were still provisional when it ended
    running_total: bool = False  # its counts may include the earlier results of an agent's session
    agent_session: Any = None


def read_body(chunks: Iterable[Any]) -> Body:
    """Reads the chunks of a stream in order. A whole response is read as a stream of one chunk."""
    body, finished_id = Body(), None
    for chunk in chunks:
        if not isinstance(chunk, dict):
            continue
        _read(body, chunk, 0)
        kind = chunk.get("type")
        if kind in ("message_start", "message_delta"):
            body.unfinished = kind == "message_start"
            match chunk:  # a zero is usually padding, but a refusal takes back the first event's output token
                case {"usage": {"output_tokens": 0}} if body.refused:
                    body.usage["output_tokens"] = 0
        elif kind == "turn.completed" and body.usage:  # `codex exec` sums the calls of a turn
            body.usage["run_total"] = True
        elif body.service_tier == "batch" or kind in ("response.completed", "response.done"):
            if finished_id and finished_id != body.id:
                raise EventError("response: holds several responses; send each as an event of its own")
            finished_id = body.id
    return body


def _read(body: Body, part: dict[str, Any], depth: int) -> None:
    """Reads one object into `body`, and then those that it wraps, as in `{"result": {"message": {"usage": ...}}}`."""
    if not RUN_KEYS.isdisjoint(part):
        if has_running_total(part):
            body.running_total, body.agent_session = True, part.get("session_id")
        part = as_response(part)
    has_usage = _read_usage(body, part)
    _read_details(body, part)
    for key in sorted(_INNER.intersection(part)):
        inner = part[key]
        if not isinstance(inner, dict):
            continue
        if key in _USAGE_HOLDERS:
            is_callers_own = key == "metadata" and (has_usage or "object" in part)  # OpenAI echoes it back
            if not is_callers_own:
                _read_usage(body, inner)
                _read_outcome(body, inner)
        elif depth < 2 and (not has_usage or "type" in part):  # relays repeat the usage in a stream's event
            _read(body, inner, depth + 1)
            if not _BATCH_LINE.isdisjoint(part):
                body.service_tier = "batch"
        elif "modelId" in inner:  # a result of the Vercel AI SDK
            _read_details(body, inner)


def _read_usage(body: Body, part: dict[str, Any]) -> bool:
    """Adds this object's usage to what earlier chunks gave. Returns whether it had any."""
    found = [part[key] for key in _USAGE if key in part]
    meta = part.get("meta")
    if isinstance(meta, dict):  # Cohere
        found.append({key: meta[key] for key in ("billed_units", "billedUnits", "tokens") if key in meta})
    if part.get("svg_usage"):
        found.append({"svg_usage": part["svg_usage"]})
    usages = dicts(found) if any(found) else _usage_elsewhere(part)
    for usage in usages:
        body.usage = overlay(body.usage, scrub(usage))
    return bool(usages)


def _usage_elsewhere(part: dict[str, Any]) -> list[dict[str, Any]]:
    """Counts that are not under a usage key, such as Ollama's `eval_count` at the top of its response."""
    found = [choice.get("usage") for choice in dicts(part.get("choices"))]  # Kimi
    if part.get("type") == "gemini":  # a message that Gemini CLI saved
        found.append(part.get("tokens"))
    elif part.get("type") == "llm_metrics":  # LiveKit
        found.append(part)
    elif "duration" in part and ("task" in part or "language" in part):  # a verbose transcription or translation
        found.append({"seconds": part["duration"]})
    if not _LOOSE_COUNTS.isdisjoint(part):
        found.append({key: part[key] for key in sorted(part) if _is_count(key)})
        if results := dicts(part.get("results")):
            found.append({"outputTokenCount": _total(results, "tokenCount")})
    embeddings = [entry.get("embeddings") for entry in dicts(part.get("predictions"))] or part.get("embeddings")
    statistics = dicts([entry.get("statistics") for entry in dicts(embeddings)])
    if statistics:  # Vertex AI
        found.append({"token_count": _total(statistics, "token_count") or _total(statistics, "tokenCount")})
    return dicts(found)


def _read_details(body: Body, part: dict[str, Any]) -> None:
    """Reads all but the usage: the id, model, time, outcome, paid tool calls and the reason for a cache miss."""
    get = part.get
    body.id = get("id") or get("responseId") or get("response_id") or get("provider_response_id") or body.id
    body.model = (
        get("model") or get("modelVersion") or get("model_version") or get("model_name") or get("modelId") or body.model
    )
    if "Usage" in part:  # .NET
        body.id, body.model = get("ResponseId") or get("Id"), get("ModelId") or get("Model")
    body.created = body.created or get("created") or get("created_at") or get("createTime") or get("create_time")
    body.upstream = get("provider") or body.upstream
    body.failed |= get("status") == "failed" or get("type") in _FAILED
    _read_outcome(body, part)
    if "response_metadata" in part:
        _read_langchain_metadata(body, part["response_metadata"])
    if "output" in part or get("candidates") is not None:
        body.tools = count_tools(part) or body.tools
        if "candidates" in part and not body.tools:
            body.blank_queries = count_blank_queries(part) or body.blank_queries
    if diagnostics := get("diagnostics") or get("prompt_cache_diagnostics"):
        match diagnostics:
            case {"cache_miss_reason": {"type": why}} | {"reason": why} if why in MISS_REASONS:
                body.miss_reason = why


def _read_langchain_metadata(body: Body, metadata: object) -> None:
    """LangChain keeps the provider's own fields, and its own usage object, under `response_metadata`."""
    if not isinstance(metadata, dict):
        return
    _read_details(body, metadata | {"response_metadata": None})
    raw = metadata.get("usage") or metadata.get("token_usage")
    if body.usage and isinstance(raw, dict):
        body.usage["raw"] = scrub(raw, 1)


def _read_outcome(body: Body, part: dict[str, Any]) -> None:
    body.service_tier = reported_tier(part) or body.service_tier
    body.refused |= part.get("stop_reason") == "refusal"
    body.failed |= bool(part.get("error"))


def _total(entries: list[dict[str, Any]], key: str) -> int | float:
    counts = (entry.get(key) for entry in entries)
    return sum(count for count in counts if isinstance(count, int | float) and abs(count) < 10**15)

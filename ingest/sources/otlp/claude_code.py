"""Claude Code's own telemetry. It names a call by its API request id, as its transcripts do."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ingest.calls.event import LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.sources.agents.claude_keys import input_key, session_key, size_key
from ingest.sources.labels import stable_id
from ingest.sources.otlp.labels import labelled
from ingest.sources.otlp.wire import Record
from ingest.times import parse_time

EVENTS = ("api_request", "api_error")
SPAN = "claude_code.llm_request"
_COUNTS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "cache_read_input_tokens",
    "cache_creation_tokens": "cache_creation_input_tokens",
}
_KNOWN = {*_COUNTS, "cache_creation_5m_tokens", "cache_creation_1h_tokens"}
_PROVIDERS = {"firstParty": "anthropic", "bedrock": "aws", "vertex": "vertex", "foundry": "azure"}
_MAIN_THREAD = ("repl_main_thread", "sdk", "main")


def read(record: Record) -> LoggedEvent | None:
    text, usage = record.text, _usage(record)
    request_id = text("request_id", "client_request_id")
    failed = (text("event.name") or record.name).endswith("api_error") or text("success").lower() == "false"
    if not (usage or (failed and text("model"))):
        return None
    if record.name == SPAN and not request_id:  # it could not be matched to its event
        return None
    latency = _latency_ms(record)
    end = parse_time(text("event.timestamp")) or parse_time(record.end)
    event = LoggedEvent(
        usage=usage,
        format="claude_code",
        request_id=request_id or stable_id("claude", text("session.id"), end, text("event.sequence"), usage),
        upstream_request_id=text("request_id"),
        provider=_PROVIDERS.get(text("anthropic.provider")),
        model=text("model"),
        timestamp=end and end - round(1000 * (latency or 0)),
        latency_ms=latency,
        status="error" if failed else None,
        thread=_thread(record),
        source="claude-code",
    )
    if not failed:
        event.keys = tuple(_keys(record, request_id, usage))
    return labelled(event, record)


def _keys(record: Record, request_id: str, usage: dict[str, Any]) -> Iterator[Key]:
    session = record.text("session.id")
    if not request_id.startswith("req_"):  # the transcript has Anthropic's own ids, and no others
        yield Key(Role.LOOKALIKE, size_key(session, usage))
        yield Key(Role.LOOKALIKE, input_key("transcript", session, usage))
    if not record.text("query_source", "query_source_safe").startswith("repl"):  # `claude -p` may print it too
        yield Key(Role.ORIGINAL, session_key("calls", session))
        yield Key(Role.ORIGINAL, input_key("telemetry", session, usage))


def _usage(record: Record) -> dict[str, Any]:
    """In Anthropic's shape: the cache counts are beside `input_tokens`. `cost_usd` is an estimate, and is left."""
    given = record.attributes
    usage: dict[str, Any] = {name: given[theirs] for theirs, name in _COUNTS.items() if theirs in given}
    usage |= {name: count for name, count in given.items() if name.endswith("_tokens") and name not in _KNOWN}
    lifetimes = {f"ephemeral_{ttl}_input_tokens": given.get(f"cache_creation_{ttl}_tokens") for ttl in ("5m", "1h")}
    if any(count is not None for count in lifetimes.values()):
        usage["cache_creation"] = lifetimes
    if usage and given.get("speed") == "fast":
        usage["speed"] = "fast"
    return usage


def _latency_ms(record: Record) -> float | None:
    with suppress(ValueError):
        if 0 <= (duration := float(record.text("duration_ms"))) < 1e9:
            return duration
    return None


def _thread(record: Record) -> str:
    """Side calls, such as for a title or a summary, have prompts of their own and so stay out of the main thread."""
    source = record.text("query_source", "query_source_safe")
    return record.text("agent_id") or ("" if source.startswith(_MAIN_THREAD) else source)

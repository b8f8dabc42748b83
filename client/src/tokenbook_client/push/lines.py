"""What may leave the machine: a few kinds of line, and of those only counts, ids, times and model names."""

from typing import Any

from ..capture.scrub import Json, scrub_usage
from ..labels import MAX_NAME

_CODEX_LINES = ("session_meta", "turn_context", "token_usage_record", "compacted")
_CODEX_EVENTS = ("token_count", "task_started", "thread_settings_applied")


def _scalar(value: Any) -> Any:
    return value if isinstance(value, int | float) or (isinstance(value, str) and len(value) <= MAX_NAME) else None


def _scalars(names: str) -> Json:
    return dict.fromkeys(names.split(), _scalar)


_CLAUDE = {
    **_scalars("type subtype timestamp sessionId requestSessionId requestId agentId isSidechain"),
    "message": {
        **_scalars("id model stop_reason"),
        "usage": scrub_usage,
        "diagnostics": {"cache_miss_reason": _scalars("type")},
    },
}
_CODEX = {
    **_scalars("type timestamp"),
    "payload": {
        **_scalars("type id session_id thread_id turn_id response_id forked_from_id parent_thread_id"),
        **_scalars("model model_provider service_tier"),
        "source": {"subagent": {"thread_spawn": _scalars("parent_thread_id")}},
        "history_base": bool,
        "thread_settings": _scalars("model service_tier"),
        "info": {"total_token_usage": scrub_usage, "last_token_usage": scrub_usage},
        "usage": scrub_usage,
    },
}


def trimmed(line: Any) -> Json | None:
    """A log's line with only the fields that may be sent. None for one that says nothing about usage."""
    match line:
        case {"type": "event_msg", "payload": {"type": kind}} if kind in _CODEX_EVENTS:
            return _only(line, _CODEX)
        case {"type": kind, "payload": dict()} if kind in _CODEX_LINES:
            return _only(line, _CODEX)
        case {"subtype": "compact_boundary"} | {"message": {"usage": dict()}}:
            return _only(line, _CLAUDE)
    return None


def _only(found: Json, allowed: Json) -> Json:
    kept = {}
    for name, rule in allowed.items():
        if callable(rule) and found.get(name) is not None:
            kept[name] = rule(found[name])
        elif isinstance(found.get(name), dict):
            kept[name] = _only(found[name], rule)
    return kept

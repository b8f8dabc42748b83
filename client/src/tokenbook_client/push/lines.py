"""What may leave the machine: a few kinds of line, and of those only counts, ids, times, settings and kinds."""

import re
from collections.abc import Iterator
from typing import Any

from ..capture.scrub import Json, scrub_usage
from ..labels import MAX_NAME

_CODEX_LINES = ("session_meta", "turn_context", "token_usage_record", "compacted")
_CODEX_EVENTS = ("token_count", "task_started", "thread_settings_applied", "user_message", "thread_rolled_back")
_CLAUDE_NOTICES = ("compact_boundary", "microcompact_boundary", "local_command", "init")
_TOOLS_COMMAND = re.compile(r"\s*(<command-name>/(mcp|reload-plugins)</command-name>)")


def _scalar(value: Any) -> Any:
    return value if isinstance(value, int | float) or (isinstance(value, str) and len(value) <= MAX_NAME) else None


def _scalars(names: str) -> Json:
    return dict.fromkeys(names.split(), _scalar)


def _outline(content: Any) -> Any:
    """Of a message's content, only the kind of each block, or the name of a built-in command that changes the tools."""
    if isinstance(content, list):
        return [_only(block, _BLOCK) for block in content if isinstance(block, dict)]
    return _command(content)


def _command(content: Any) -> str:
    command = _TOOLS_COMMAND.match(content) if isinstance(content, str) else None
    return command[1] if command else ""


def _inner_blocks(content: Any) -> list[Json]:
    """A tool's result is the tool's own data, so only the one kind that matters is named."""
    blocks = _outline(content) if isinstance(content, list) else []
    return [{"type": "tool_reference"} for block in blocks if block.get("type") == "tool_reference"]


_BLOCK = {"type": _scalar, "content": _inner_blocks}


def _by_model(model_usage: Any) -> Json | None:
    if not isinstance(model_usage, dict):
        return None
    return {model: scrub_usage(usage) for model, usage in model_usage.items() if len(model) <= MAX_NAME}


_CLAUDE = {
    **_scalars("type subtype timestamp sessionId requestSessionId requestId agentId isSidechain"),
    **_scalars("isApiErrorMessage version effort model parentToolUseID requestRef"),
    **_scalars("session_id request_id agent_id parent_tool_use_id claude_code_version"),  # from `claude -p`
    "thinkingMetadata": _scalars("level disabled maxThinkingTokens"),
    "attachment": _scalars("hookEvent"),
    "forkedFrom": _scalars("sessionId"),
    "usage": scrub_usage,
    "content": _command,
    "message": {
        **_scalars("id model stop_reason"),
        "usage": scrub_usage,
        "diagnostics": {"cache_miss_reason": _scalars("type")},
        "context_management": {"applied_edits": bool},
        "content": _outline,
    },
}
_CLAUDE["data"] = {**_scalars("hookEvent agentId"), "message": dict(_CLAUDE)}  # a subagent's line, as progress
_RESULT = {
    **_scalars("type session_id uuid written_at result_index"),
    "usage": scrub_usage,
    "modelUsage": _by_model,
    "model_usage_since_last_result": _by_model,
}
_CODEX = {
    **_scalars("type timestamp"),
    "payload": {
        **_scalars("type id session_id thread_id turn_id response_id forked_from_id parent_thread_id"),
        **_scalars("model model_provider service_tier effort personality"),
        "collaboration_mode": _scalars("mode"),
        "source": {"subagent": {"thread_spawn": _scalars("parent_thread_id")}},
        "history_base": bool,
        "thread_settings": _scalars("model service_tier"),
        "info": {"total_token_usage": scrub_usage, "last_token_usage": scrub_usage},
        "usage": scrub_usage,
    },
}


def _counts(tokens: Any) -> Any:
    """Gemini CLI's and opencode's `tokens`, in which a script on the way may have written `"12"`."""
    if isinstance(tokens, dict):
        return scrub_usage({name: _counts(count) for name, count in tokens.items()})
    if isinstance(tokens, str):
        return int(tokens) if tokens.isdecimal() and len(tokens) < 20 else None
    return tokens if isinstance(tokens, int | float) else None


_GEMINI = {
    **_scalars("id timestamp type model sessionId kind $rewindTo"),
    "projectHash": bool,  # the hash of a path, which only tells whose log this is
    "tokens": _counts,
    "$set": _scalars("sessionId"),
}


def _steps(parts: Any) -> list[Json]:
    listed = parts if isinstance(parts, list) else []
    steps = (part for part in listed if isinstance(part, dict) and part.get("type") == "step-finish")
    return [_only(step, {"type": _scalar, "tokens": _counts}) for step in steps]


_OPENCODE_FIELDS = {
    **_scalars("id sessionID role type providerID modelID finish"),
    "model": _scalars("id providerID"),
    "time": _scalars("created streamed completed"),
    "tokens": _counts,
    "error": _scalars("name type"),
    "summary": lambda summary: summary is True,  # in version 2 it is the summary's text
    "metadata": bool,
}
_OPENCODE_MESSAGE = _OPENCODE_FIELDS | {"info": _OPENCODE_FIELDS, "parts": _steps}
_OPENCODE = {
    "info": _scalars("id parentID version"),
    "messages": lambda messages: [_only(message, _OPENCODE_MESSAGE) for message in messages],
}


def lines_in(document: Any) -> Iterator[Any]:
    """Takes apart a value that holds a whole conversation, so that it can be sent in parts."""
    match document:
        case list():
            for item in document:
                yield from lines_in(item) if isinstance(item, dict) else ()
        case {"projectHash": _, "messages": list(messages), **facts}:
            yield facts | {"projectHash": True}
            yield from messages
        case {"$set": {"messages": list(messages), **changes}}:
            yield {"$set": changes}
            yield from messages
        case {"info": dict(session), "messages": list(messages)}:
            yield from ({"info": session, "messages": [message]} for message in messages)
        case _:
            yield document


def trimmed(line: Any) -> Json | None:
    """A log's line with only the fields that may be sent. None for one that says nothing of usage or the cache."""
    match line:
        case {"type": "event_msg", "payload": {"type": kind}} if kind in _CODEX_EVENTS:
            return _only(line, _CODEX)
        case {"type": kind, "payload": dict()} if kind in _CODEX_LINES:
            return _only(line, _CODEX)
        case {"payload": {"usage": dict()}}:  # of a kind that is new, which the server will name
            return _only(line, _CODEX)
        case {"projectHash": _} | {"timestamp": _, "tokens": dict()} | {"$rewindTo": _} | {"$set": {"sessionId": _}}:
            return _only(line, _GEMINI)
        case {"info": dict(), "messages": [dict(message)]}:
            return _only(line, _OPENCODE) if _is_answer(message) else None
        case {"role": _, "sessionID": _} if _is_answer(line):
            return _only(line, _OPENCODE_FIELDS)
        case {"type": "result", "session_id": str()} | {"type": "result", "usage": dict()}:
            return _only(line, _RESULT)
        case {"type": "api-request", "shapeHash": str()}:
            return _only(line, _scalars("type sessionId agentId isSidechain id shapeHash"))
        case {"type": "queue-operation"} | {"type": "progress", "data": {"message": {"message": dict()}}}:
            return _only(line, _CLAUDE)
        case {"subtype": kind} if kind in _CLAUDE_NOTICES:
            return _only(line, _CLAUDE)
        case {"attachment": {"hookEvent": "SessionStart"}} | {"data": {"hookEvent": "SessionStart"}}:
            return _only(line, _CLAUDE)
        case {"type": "user" | "assistant", "message": dict()} | {"message": {"usage": dict()}} | {"usage": dict()}:
            return _only(line, _CLAUDE)
    return None


def _is_answer(message: Json) -> bool:
    match message:
        case {"type": "assistant" | "compaction"}:
            return True
        case {"info": dict(info)}:
            return _is_answer(info)
        case {"role": "assistant"} | {"tokens": dict()}:
            return True
    return False


def _only(found: Json, allowed: Json) -> Json:
    kept = {}
    for name, rule in allowed.items():
        if callable(rule) and found.get(name) is not None:
            kept[name] = rule(found[name])
        elif isinstance(found.get(name), dict):
            kept[name] = _only(found[name], rule)
    return kept

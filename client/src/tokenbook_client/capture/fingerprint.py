"""Keyed hashes of the prompt parts that must stay the same for a prompt cache to hit."""

import hmac
import json
from itertools import takewhile
from typing import Any

from .scrub import Json

_SYSTEM = ("system", "instructions", "systemInstruction", "system_instruction", "cachedContent")
_TOOLS = ("tools", "functions", "toolConfig")
_HISTORY_AT_PROVIDER = ("previous_response_id", "conversation", "previous_interaction_id")


def fingerprint(request: Json, key: bytes) -> dict[str, str]:
    """Hashes of a request's system prompt, tools and first message. A hash that changes explains a cache miss.

    An absent part is hashed too, so that adding or removing it shows as a change.
    """
    messages = request.get("messages") or request.get("contents") or request.get("input") or []
    messages = messages if isinstance(messages, list) else [messages]
    preamble = list(takewhile(_is_system, messages))
    parts = {
        "system": [_content(request.get(name)) for name in _SYSTEM] + [_message(message) for message in preamble],
        "tools": [_without_markers(request.get(name) or None) for name in _TOOLS],
    }
    if not any(request.get(name) for name in _HISTORY_AT_PROVIDER):
        parts["first_message"] = [_message(message) for message in messages[len(preamble) :][:1]]
    # Keys are not sorted: a schema whose keys move breaks the cache.
    return {name: hmac.digest(key, json.dumps(part).encode(), "sha256").hex()[:16] for name, part in parts.items()}


def _is_system(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")


def _message(message: Any) -> Any:
    if isinstance(message, str):
        message = {"role": "user", "content": message}
    if isinstance(message, dict) and "content" in message:
        return [message.get("role"), _content(message["content"])]
    return _without_markers(message)


def _content(content: Any) -> Any:
    """Makes plain text equal to one text block, since an app rewrites it as one to add a cache marker."""
    blocks = _without_markers(content or [])
    return [_text_or_block(block) for block in blocks] if isinstance(blocks, list) else [blocks]


def _text_or_block(block: Any) -> Any:
    return block["text"] if isinstance(block, dict) and block.keys() == {"type", "text"} else block


def _without_markers(value: Any) -> Any:
    """Without cache markers, which move from turn to turn and are no part of the prefix."""
    if isinstance(value, list):
        return [_without_markers(item) for item in value if not (isinstance(item, dict) and "cachePoint" in item)]
    if isinstance(value, dict):
        markers = ("cache_control", "prompt_cache_breakpoint")
        return {key: _without_markers(item) for key, item in value.items() if key not in markers}
    return value

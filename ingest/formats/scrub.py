"""Removes text from a usage object. Only counts, model names and known enumerated values stay."""

import re
from typing import Any

from ingest.formats.tiers import TIERS

MAX_DEPTH = 6
_WORDS = frozenset(
    """
    auto global us eu not_available 5m 30m 1h 12h 24h ephemeral low medium high tokens duration usd
    text image audio video document modality_unspecified google_search google_maps retrieval
    message compaction advisor_message fallback_message
    server_side_tool_web_search server_side_tool_x_search server_side_tool_code_execution server_side_tool_mcp
    server_side_tool_collections_search server_side_tool_attachment_search server_side_tool_view_image
    server_side_tool_view_x_video
    """.split()  # noqa: SIM905
).union(name for name in TIERS if isinstance(name, str))
_COUNT_WORDS = "token|count|cost|cache|request|unit|second|input|output|total|reason|read|write"
_is_key = re.compile(r"[A-Za-z_][A-Za-z0-9_.]{0,79}").fullmatch
_is_number = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?").fullmatch
_names_a_count = re.compile(_COUNT_WORDS, re.I).search
_is_model_name = re.compile(r"[\w.:/@\[\]-]{1,200}", re.ASCII).fullmatch
_DROPPED = object()  # in place of a value of which nothing may stay
_known_keys: set[str] = set()  # spares the pattern on the hot path


def scrub(usage: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """`{"input_tokens": 7, "service_tier": "flex", "note": "Dear Ada"}` loses its `note`."""
    kept = {}
    for key, value in usage.items():
        if key not in _known_keys:
            if not _is_key(key):
                continue
            if len(_known_keys) < 10_000:
                _known_keys.add(key)
        if type(value) is not int and value is not None:
            value = _scrubbed(key, value, depth)
        if value is not _DROPPED:
            kept[key] = value
    return kept


def _scrubbed(key: str, value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return value if _is_safe(key, value) else _DROPPED
    if isinstance(value, dict):
        return scrub(value, depth + 1) if depth < MAX_DEPTH else _DROPPED
    if isinstance(value, list):
        return _scrubbed_list(value, depth + 1) if depth < MAX_DEPTH else []
    return value


def _scrubbed_list(entries: list[Any], depth: int) -> list[Any]:
    """Bare numbers are dropped too: they may be token ids, which spell out text."""
    scrubbed = (_scrubbed("", entry, depth) for entry in entries if isinstance(entry, dict | str))
    return [entry for entry in scrubbed if entry is not _DROPPED]


def _is_safe(key: str, text: str) -> bool:
    """Whether a string is a known word, a model's name or a count in digits, and so not message text."""
    if text.lower() in _WORDS:
        return True
    if key == "model" and _is_model_name(text):
        return True
    return bool(_is_number(text) and _names_a_count(key))

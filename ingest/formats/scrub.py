"""Removes text from a usage object. Only counts, model names and known enumerated values stay."""

import re
from typing import Any

from ingest.formats.frameworks import BY_MODEL, by_model
from ingest.formats.tiers import TIERS
from ingest.formats.values import is_nonzero_number, is_numeral

MAX_DEPTH = 8
DROPPED_NUMBERS = "dropped_numbers"  # how many numbers could not be kept at this place, so that they count as unread
_BY_MODEL = (*BY_MODEL, "models")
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
_is_key = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./-]{0,79}").fullmatch
_names_a_count = re.compile(_COUNT_WORDS, re.I).search
_is_model_name = re.compile(r"[\w.:/@\[\]-]{1,200}", re.ASCII).fullmatch
_DROPPED = object()  # in place of a value of which nothing may stay
_known_keys: set[str] = set()  # spares the pattern on the hot path


def scrub(usage: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """`{"input_tokens": 7, "service_tier": "flex", "note": "Dear Ada"}` loses its `note`."""
    kept: dict[str, Any] = {}
    dropped = 0
    for key, value in usage.items():
        if key not in _known_keys:
            if not _is_key(key):
                dropped += _count_numbers(value)
                continue
            if len(_known_keys) < 10_000:
                _known_keys.add(key)
        if type(value) is not int and value is not None:
            if key in _BY_MODEL and isinstance(value, dict) and (models := by_model(value)):
                key, value = "model_usage", models
            value = _scrubbed(key, value, depth)
        if value is not _DROPPED:
            kept[key] = value
    if dropped:
        kept[DROPPED_NUMBERS] = dropped
    return kept


def _scrubbed(key: str, value: Any, depth: int) -> Any:
    if isinstance(value, str):
        if _is_safe(key, value):
            return value
        # A count with no modality is text, so one of an unknown modality must not lose its name altogether.
        return "other" if key == "modality" and value else _in_place_of(value)
    if isinstance(value, dict):
        return scrub(value, depth + 1) if depth < MAX_DEPTH else _in_place_of(value)
    if isinstance(value, list):
        return _scrubbed_list(value, depth + 1) if depth < MAX_DEPTH else _in_place_of(value)
    return value


def _in_place_of(value: Any) -> Any:
    numbers = _count_numbers(value)
    return {DROPPED_NUMBERS: numbers} if numbers else _DROPPED


def _count_numbers(value: Any) -> int:
    """Those other than 0, at any depth."""
    count, waiting = 0, [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item
        elif is_nonzero_number(item):
            count += 1
    return count


def _scrubbed_list(entries: list[Any], depth: int) -> list[Any]:
    """Bare numbers are dropped too: they may be token ids, which spell out text."""
    kept, dropped = [], []
    for entry in entries:
        if isinstance(entry, dict):
            kept.append(_scrubbed("", entry, depth))
        elif isinstance(entry, str) and _is_safe("", entry):
            kept.append(entry)
        else:
            dropped.append(entry)
    if dropped:
        kept.append(_in_place_of(dropped))
    return [entry for entry in kept if entry is not _DROPPED]


def _is_safe(key: str, text: str) -> bool:
    """Whether a string is a known word, a model's name or a count in digits, and so not message text."""
    if text.lower() in _WORDS:
        return True
    if key == "model" and _is_model_name(text):
        return True
    return bool(is_numeral(text) and _names_a_count(key))

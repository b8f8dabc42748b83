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
_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_.]{0,79}").fullmatch
_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?").fullmatch
_COUNTS = re.compile(r"token|count|cost|cache|request|unit|second|input|output|total|reason|read|write", re.I).search
_MODEL = re.compile(r"[\w.:/@\[\]-]{1,200}", re.ASCII).fullmatch
_known_keys: set[str] = set()  # spares the pattern on the hot path


def scrub(usage: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    kept = {}
    for key, value in usage.items():
        if key not in _known_keys:
            if not _KEY(key):
                continue
            if len(_known_keys) < 10_000:
                _known_keys.add(key)
        if type(value) is int or value is None or (value := _scrubbed(key, value, depth)) is not ...:
            kept[key] = value
    return kept


def _scrubbed(key: str, value: Any, depth: int) -> Any:
    """The value less its text, or `...` if nothing of it may stay."""
    if isinstance(value, str):
        known = value.lower() in _WORDS or (key == "model" and _MODEL(value)) or (_NUMBER(value) and _COUNTS(key))
        return value if known else ...
    if isinstance(value, dict):
        return scrub(value, depth + 1) if depth < MAX_DEPTH else ...
    if isinstance(value, list):
        # A list of bare numbers is no count: it may be token ids, which are text.
        entries = (entry for entry in value if isinstance(entry, dict | str) and depth < MAX_DEPTH)
        return [kept for entry in entries if (kept := _scrubbed("", entry, depth + 1)) is not ...]
    return value

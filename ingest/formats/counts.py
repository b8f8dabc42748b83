"""Finds the counts in a usage object, and the numbers in it that no rule reads."""

from math import ceil
from typing import Any

from msgspec import Struct

from ingest.formats.aliases import SUB_CALLS, TOTALS
from ingest.formats.fields import Source, fields_under
from ingest.formats.values import first_of, is_nonzero_number

MAX_COUNT = 10**11
_ENTRY_KINDS = ("modality", "ttl", "type")
_ENTRY_COUNTS = ("tokenCount", "token_count", "tokens", "inputTokens", "count")
_MODALITIES = {1: "text", 2: "image", 3: "video", 4: "audio", 5: "document"}  # Gemini's enum, as integers


class Counts(Struct, gc=False):
    """The counts of a usage object under their standard names, such as `{"input": 7, "output": 3}`."""

    values: dict[str, int] = {}
    sources: dict[str, Source] = {}
    unread: list[str] = []  # the paths of numbers that may bear on cost, and are in none of the values
    odd: bool = False  # a count was negative, fractional or absurd, or the counts contradict one another


def read_counts(usage: dict[str, Any]) -> Counts:
    counts = Counts()
    _visit(usage, "", counts)
    return counts


def _visit(usage: dict[str, Any], prefix: str, counts: Counts) -> None:
    values, sources, fields = counts.values, counts.sources, fields_under(prefix)
    for key, value in usage.items():
        if value is None:
            continue
        field = fields[key]
        if type(value) is not int or not 0 <= value <= MAX_COUNT:
            if isinstance(value, (dict, list)):
                if key not in SUB_CALLS or not _holds_sub_calls(prefix, key, value):
                    _visit(value if isinstance(value, dict) else _list_as_object(value), f"{field.path}.", counts)
                continue
            if field.roles and (value := _repair(value, key, counts)) is None:
                continue
        if not field.known and is_nonzero_number(value):
            counts.unread.append(field.path)
        for role, source in field.roles:
            if role in values:
                _choose(counts, role, value, source)
            else:
                values[role], sources[role] = value, source


def _holds_sub_calls(prefix: str, key: str, value: object) -> bool:
    """They are read one by one, in `ingest.formats.sub_calls`."""
    return prefix in ("", "raw.") and isinstance(value, dict if key == "svg_usage" else list)


def _choose(counts: Counts, role: str, value: int, source: Source) -> None:
    """Chooses between two aliases of one count. Any count beats 0, and otherwise the alias listed first wins."""
    known, known_source = counts.values[role], counts.sources[role]
    if (value == 0, source) < (known == 0, known_source):
        counts.values[role], counts.sources[role] = value, source
    if value != known and value and known and role not in TOTALS:
        passed_over = max(source, known_source)
        if not passed_over.is_copy:
            counts.unread.append(passed_over.path)


def _repair(value: Any, key: str, counts: Counts) -> int | None:
    """A count from a digit string or a float. A negative one becomes 0, and an absurd one unknown."""
    try:
        number = float(value)
    except (ValueError, OverflowError):
        number = MAX_COUNT + 1
    if isinstance(value, bool) or not abs(number) <= MAX_COUNT:
        counts.odd = True
        return None
    fractional = not number.is_integer() and not key.lower().endswith(("seconds", "duration"))
    if number < 0 or fractional:
        counts.odd = True
    return max(ceil(number), 0)


def _list_as_object(entries: list[Any]) -> dict[str, Any]:
    """Sums a list's entries.

    `[{"modality": "AUDIO", "tokenCount": 5}]` becomes `{"audio": 5}`, `["a", "a"]` becomes `{"a": 2}`, and
    `[{"cached_tokens": 1}, {"cached_tokens": 2}]` becomes `{"cached_tokens": 3}`.
    """
    sums: dict[str, Any] = {}
    for entry in entries:
        if isinstance(entry, str):
            _add(sums, {entry.lower(): 1})
        elif isinstance(entry, dict):
            _add(sums, _by_kind(entry))
    return sums


def _by_kind(entry: dict[str, Any]) -> dict[str, Any]:
    kind = first_of(entry, _ENTRY_KINDS)
    if not isinstance(kind, str | int):
        return entry
    name = str(_MODALITIES.get(kind, kind) if isinstance(kind, int) else kind).lower()
    others = {f"{name}.{key}": value for key, value in entry.items() if key not in _ENTRY_KINDS + _ENTRY_COUNTS}
    return {name: first_of(entry, _ENTRY_COUNTS) or 0} | others


def _add(sums: dict[str, Any], entry: dict[str, Any], prefix: str = "") -> None:
    for key, value in entry.items():
        name = prefix + key
        if isinstance(value, dict | list):
            _add(sums, value if isinstance(value, dict) else _list_as_object(value), f"{name}.")
        elif value == 0 or is_nonzero_number(value):
            sums[name] = sums.get(name, 0) + _bounded(value)


def _bounded(number: str | float) -> float:
    """An absurd number stays absurd, and cannot overflow a sum."""
    if isinstance(number, str):
        number = float(number)
    return max(-2 * MAX_COUNT, min(number, 2 * MAX_COUNT))

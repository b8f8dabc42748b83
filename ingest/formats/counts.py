"""Finds the counts in a usage object, by the table of aliases."""

import re
from collections import Counter
from collections.abc import Iterator
from math import ceil
from typing import Any

from msgspec import Struct

from ingest.formats.aliases import COUNTS

MAX_COUNT = 10**11
_MODALITIES = {1: "text", 2: "image", 3: "video", 4: "audio", 5: "document"}  # Gemini's enum, as integers


class Counts(Struct, gc=False):
    values: dict[str, int] = {}
    sources: dict[str, tuple[int, str]] = {}  # the rank and path of the alias that gave each value
    odd: bool = False  # some count was negative, fractional or absurd


class _Node(Struct):
    roles: list[tuple[str, tuple[int, str]]] = []
    children: dict[str, "_Node"] = {}


def read_counts(usage: dict[str, Any]) -> Counts:
    counts = Counts()
    _visit(usage, _ROOT.children, counts)
    return counts


def _visit(usage: dict[str, Any], nodes: dict[str, _Node], counts: Counts) -> None:
    values, sources = counts.values, counts.sources
    for key, value in usage.items():
        node = nodes.get(key)
        if node is None or value is None:
            continue
        if type(value) is not int or not 0 <= value <= MAX_COUNT:
            if isinstance(value, dict | list):
                _visit(value if isinstance(value, dict) else _keyed(value), node.children, counts)
                continue
            if not node.roles or (value := _repair(value, key, counts)) is None:
                continue
        for role, source in node.roles:
            known = values.get(role)
            if known is None or (value and not known) or (bool(value) == bool(known) and source < sources[role]):
                values[role], sources[role] = value, source


def _repair(value: Any, key: str, counts: Counts) -> int | None:
    """A count from a digit string or a float. A negative one becomes 0, and an absurd one unknown."""
    try:
        number = float(value)
    except (ValueError, OverflowError):
        number = MAX_COUNT + 1
    if isinstance(value, bool) or not abs(number) <= MAX_COUNT:
        counts.odd = True
        return None
    counts.odd |= number < 0 or not (number.is_integer() or key.endswith("seconds"))
    return max(ceil(number), 0)


def _keyed(entries: list[Any]) -> dict[str, Any]:
    keyed: Counter[str] = Counter()
    for entry in entries:
        if isinstance(entry, str):
            keyed[entry.lower()] += 1
        elif isinstance(entry, dict):
            kind = entry.get("modality") or entry.get("ttl") or entry.get("type")
            count = next(
                filter(None, map(entry.get, ("tokenCount", "token_count", "tokens", "inputTokens", "count"))), 0
            )
            if str(count).isdecimal() and len(str(count)) < 20:
                keyed[str(_MODALITIES.get(kind, kind) if isinstance(kind, int) else kind).lower()] += int(count)
    return keyed


def _expand(pattern: str) -> Iterator[str]:
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        for option in choice[1].split(","):
            yield from _expand(pattern[: choice.start()] + option + pattern[choice.end() :])
    else:
        yield pattern


def _build() -> _Node:
    root = _Node()
    for role, patterns in COUNTS.items():
        snake = [path for pattern in patterns.split() for path in _expand(pattern)]
        camel = [re.sub(r"_([a-z0-9])", lambda letter: letter[1].upper(), path) for path in snake]
        for rank, path in enumerate(dict.fromkeys(both for pair in zip(snake, camel, strict=True) for both in pair)):
            # A path is either nested objects or, in OpenTelemetry, one dotted key.
            for keys in {tuple(path.split(".")), (path,)}:
                node = root
                for key in keys:
                    node = node.children.setdefault(key, _Node())
                node.roles.append((role, (rank, path)))
    return root


_ROOT = _build()

"""Finds the counts in a usage object, by the table of aliases."""

import re
from collections.abc import Iterator
from math import ceil
from typing import Any

from msgspec import Struct

from ingest.formats.aliases import COUNTS
from ingest.formats.values import first_of

MAX_COUNT = 10**11
_ENTRY_COUNTS = ("tokenCount", "token_count", "tokens", "inputTokens", "count")
_MODALITIES = {1: "text", 2: "image", 3: "video", 4: "audio", 5: "document"}  # Gemini's enum, as integers


class Counts(Struct, gc=False):
    """The counts of a usage object under their standard names, such as `{"input": 7, "output": 3}`."""

    values: dict[str, int] = {}
    sources: dict[str, tuple[int, str]] = {}  # the rank and path of the alias that gave each value
    odd: bool = False  # a count was negative, fractional or absurd, or the counts contradict one another


class _Node(Struct):
    """A key in the tree of aliases. `roles` are the counts that its value stands for, each with its rank and path."""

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
            if isinstance(value, dict):
                _visit(value, node.children, counts)
                continue
            if isinstance(value, list):
                _visit(_list_as_object(value), node.children, counts)
                continue
            if not node.roles:
                continue
            value = _repair(value, key, counts)
            if value is None:
                continue
        for role, source in node.roles:
            if role not in values or _outranks(value, source, values[role], sources[role]):
                values[role], sources[role] = value, source


def _outranks(value: int, source: tuple[int, str], known: int, known_source: tuple[int, str]) -> bool:
    """Chooses between two aliases of one count. Any count beats 0, and otherwise the alias listed first wins."""
    if (value == 0) != (known == 0):
        return value != 0
    return source < known_source


def _repair(value: Any, key: str, counts: Counts) -> int | None:
    """A count from a digit string or a float. A negative one becomes 0, and an absurd one unknown."""
    try:
        number = float(value)
    except (ValueError, OverflowError):
        number = MAX_COUNT + 1
    if isinstance(value, bool) or not abs(number) <= MAX_COUNT:
        counts.odd = True
        return None
    fractional = not number.is_integer() and not key.endswith("seconds")
    if number < 0 or fractional:
        counts.odd = True
    return max(ceil(number), 0)


def _list_as_object(entries: list[Any]) -> dict[str, Any]:
    """`[{"modality": "AUDIO", "tokenCount": 5}]` becomes `{"audio": 5}`, and `["a", "a"]` becomes `{"a": 2}`."""
    sums: dict[str, int] = {}
    for entry in entries:
        if isinstance(entry, str):
            name, count = entry.lower(), "1"
        elif isinstance(entry, dict):
            name, count = _kind_of(entry), str(first_of(entry, _ENTRY_COUNTS) or 0)
        else:
            continue
        if count.isdecimal() and len(count) < 20:
            sums[name] = sums.get(name, 0) + int(count)
    return sums


def _kind_of(entry: dict[str, Any]) -> str:
    kind = first_of(entry, ("modality", "ttl", "type"))
    if isinstance(kind, int):
        kind = _MODALITIES.get(kind, kind)
    return str(kind).lower()


def _expand(pattern: str) -> Iterator[str]:
    """`a.{b,c}` gives `a.b` and `a.c`."""
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        for option in choice[1].split(","):
            yield from _expand(pattern[: choice.start()] + option + pattern[choice.end() :])
    else:
        yield pattern


def _spellings(patterns: str) -> list[str]:
    """Every path that the patterns stand for, in order, each followed by its camelCase form."""
    paths = []
    for pattern in patterns.split():
        for path in _expand(pattern):
            camel_case = re.sub(r"_([a-z0-9])", lambda letter: letter[1].upper(), path)
            paths += [path, camel_case]
    return list(dict.fromkeys(paths))


def _alias_tree() -> _Node:
    root = _Node()
    for role, patterns in COUNTS.items():
        for rank, path in enumerate(_spellings(patterns)):
            # A path is either nested objects or, in OpenTelemetry, one dotted key.
            for keys in {tuple(path.split(".")), (path,)}:
                node = root
                for key in keys:
                    node = node.children.setdefault(key, _Node())
                node.roles.append((role, (rank, path)))
    return root


_ROOT = _alias_tree()

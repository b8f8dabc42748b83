"""What each field of a usage object stands for, by the table of aliases."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from ingest.formats.aliases import COPIES, COUNTS, NAMESPACES, NO_COST, TOTALS

_MAX_REMEMBERED = 256  # objects, and keys in each: senders choose the names
_MAX_WRAPPERS = 3  # namespaces and copies, before one name


class Source(NamedTuple):
    """Where a count was found. Of two sources of one count, the lesser is preferred."""

    is_copy: bool
    rank: int  # its place among the count's aliases
    is_respelled: bool  # it is in a namespace, or in camelCase
    path: str


class Field(Struct, gc=False):
    path: str
    roles: tuple[tuple[str, Source], ...]  # the counts that it gives
    known: bool  # it gives a count, or is known not to bear on cost


class Fields(dict[str, Field]):
    """The fields of one object, by key. Each is looked up when it is first seen."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix

    def __missing__(self, key: str) -> Field:
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        field = self[key] = field_at(self.prefix + key)
        return field


fields_under = lru_cache(_MAX_REMEMBERED)(Fields)


def field_at(path: str) -> Field:
    """`raw.cachedTokens` gives the count `cache_read`."""
    name, is_copy = _folded(path), False
    for _ in range(_MAX_WRAPPERS):
        if name in _ROLES or not (wrapper := _wrapper(name)):
            break
        if _has_no_cost(name):
            return Field(path, (), known=True)
        name, is_copy = name[wrapper.end() :], is_copy or bool(wrapper["copy"])
    if name not in _ROLES:
        return Field(path, (), known=bool(_has_no_cost(name)))
    is_respelled = name != _folded(path) or not path.islower()
    roles = tuple(
        (role, Source(is_copy, rank, is_respelled, path))
        for role, rank in _ROLES[name].items()
        if not (is_copy and role in TOTALS)  # these follow the provider's convention, and not the SDK's
    )
    return Field(path, roles, known=True)


def _folded(path: str) -> str:
    return path.lower().replace("_", "")


def _expand(pattern: str) -> Iterator[str]:
    """`a.{b,c}` gives `a.b` and `a.c`."""
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        for option in choice[1].split(","):
            yield from _expand(pattern[: choice.start()] + option + pattern[choice.end() :])
    else:
        yield pattern


def _names(patterns: str) -> list[str]:
    return list(dict.fromkeys(_folded(path) for pattern in patterns.split() for path in _expand(pattern)))


def _any_of(names: list[str]) -> str:
    return "|".join(re.escape(name).replace(r"\*", ".*") for name in names)


def _ranks_by_name() -> dict[str, dict[str, int]]:
    ranks: dict[str, dict[str, int]] = defaultdict(dict)
    for role, patterns in COUNTS.items():
        for rank, name in enumerate(_names(patterns)):
            ranks[name][role] = rank
    return dict(ranks)


_ROLES = _ranks_by_name()
_has_no_cost = re.compile(_any_of(_names(" ".join(NO_COST.values())))).fullmatch
_wrapper = re.compile(rf"(?:{_any_of(_names(NAMESPACES))}|(?P<copy>{_any_of(_names(COPIES))}))\.").match

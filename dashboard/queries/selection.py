"""A set of requests, as the filters describe it.

A dimension is `project`, `tag:NAME`, or a column of the copy (`ingest.columns.schema`), such as `model` or `user`.
The value `None` stands for the requests that have none.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from typing import Any, Self

from dashboard.periods import Period, local, midnight
from pricing import names


@dataclass(frozen=True)
class Selection:
    projects: tuple[int, ...]
    since: int | None = None
    until: int | None = None  # not included
    only: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # by dimension: any of these values
    but: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # by dimension: none of these
    at_least: Mapping[str, int] = field(default_factory=dict)  # by column, such as `spend`
    flags: int = 0  # any of these bits
    any_id: str = ""  # of a request or its session

    @classmethod
    def of(cls, projects: Iterable[int], period: Period) -> Self:
        return cls(tuple(projects), period.start, period.end)

    def where(self, dimension: str, *values: Any) -> Self:
        """Those of these requests that have one of the values."""
        if dimension == "project":
            return replace(self, projects=tuple(pk for pk in self.projects if pk in values))
        if dimension in self.only:
            values = tuple(value for value in values if value in self.only[dimension])
        return replace(self, only={**self.only, dimension: values})

    def during(self, since: int, until: int) -> Self:
        """Those of these requests that also fall in that time."""
        return replace(self, since=max(self.since or since, since), until=min(self.until or until, until))

    @property
    def whole_days(self) -> bool:
        return all(bound == midnight(local(bound).date()) for bound in (self.since, self.until) if bound)

    @property
    def dates(self) -> tuple[date, date]:
        """The first and last local day that it touches."""
        first = local(self.since).date() if self.since else date.min
        last = local(self.until - 1).date() if self.until else date.max
        return first, last


def tag_query(name: str, value: str) -> dict[str, str]:
    """The Logs filter for one value of a tag."""
    return {"tag_name": name, "tag": value} if re.search("[:=]", name) or not name else {"tag": f"{name}:{value}"}


def spellings_among(models: Iterable[str], name: str) -> list[str]:
    """The models that `name` stands for: in any letter case, and with any date, region or provider prefix."""
    wanted = name.strip().lower().rpartition("/")[2].replace(".", "-")
    return [model for model in models if wanted in _spellings(model)]


@lru_cache(8192)
def _spellings(model: str) -> frozenset[str]:
    return frozenset(spelling.replace(".", "-") for spelling in names.spellings(model))

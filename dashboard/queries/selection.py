"""A set of requests, as the Logs filters describe it, and the rollup rows that cover it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any

from django.db.models import F, QuerySet

from dashboard.periods import local, midnight
from ingest.models import DailyRollup, MonthlyRollup
from pricing import names


@dataclass(frozen=True)
class Selection:
    projects: tuple[int, ...]
    since: int | None = None
    until: int | None = None  # not included
    series: dict[str, Any] = field(default_factory=dict)  # provider, model, verdict and so on
    flags: int = 0  # any of these bits
    labels: tuple[tuple[str, str], ...] = ()  # all of these: ("user", "ada"), ("tag:team", "search")
    but_labels: tuple[tuple[str, str], ...] = ()  # none of these
    without: str = ""  # a `tag:NAME` that the requests lack
    session_id: str = ""
    any_id: str = ""
    pks: tuple[int, ...] = ()

    @property
    def by_series(self) -> bool:
        return bool(self.series or self.flags)

    @property
    def by_id(self) -> bool:
        return bool(self.session_id or self.any_id or self.pks)

    @property
    def whole_days(self) -> bool:
        return all(bound == midnight(local(bound).date()) for bound in (self.since, self.until) if bound)

    @property
    def whole_months(self) -> bool:
        return self.whole_days and all(local(bound).day == 1 for bound in (self.since, self.until) if bound)

    def _dates(self) -> tuple[date, date]:
        first = local(self.since).date() if self.since else date.min
        last = local(self.until - 1).date() if self.until else date.max
        return first, last

    def days(self) -> QuerySet[DailyRollup]:
        rows = DailyRollup.objects.filter(project_id__in=self.projects, day__range=self._dates(), **self.series)
        return rows.alias(found=F("flags").bitand(self.flags)).filter(found__gt=0) if self.flags else rows

    def months(self, dimension: str) -> QuerySet[MonthlyRollup]:
        first, last = self._dates()
        span = (first.replace(day=1), last)
        return MonthlyRollup.objects.filter(project_id__in=self.projects, dimension=dimension, month__range=span)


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

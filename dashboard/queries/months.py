"""A month's statement."""

from datetime import date
from typing import NamedTuple

from django.db.models import Max, Min
from django.utils import timezone

from dashboard.periods import Period, midnight
from dashboard.queries.totals import by_value, combined, days_in, difference, grouped, total
from ingest.models import DailyRollup, MonthlyRollup, Project
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot
from ingest.times import now

GROUPINGS = ("project", "provider", "model", "user", "day")
_MIN_PACE_US = 86_400 * 10**6  # a day, so that one busy hour is not projected over the month


class Statement(NamedTuple):
    month: Period
    group_by: str
    totals: Totals
    groups: list[tuple[str | None, Totals]]  # `None` holds the requests with no such user or tag


def statement(projects: tuple[int, ...], month: Period, group_by: str) -> Statement:
    with snapshot():
        days = days_in(projects, month)
        if group_by == "user" or group_by.startswith("tag:"):
            rollups = MonthlyRollup.objects.filter(project_id__in=projects, dimension=group_by, month=month.first)
            groups, totals = by_value(rollups.exclude(value="")), total(days)
            rest = difference(totals, combined(groups.values()))
            if rest.requests:
                groups[None] = rest
        else:
            groups = grouped(days, group_by)
            totals = combined(groups.values())
    if group_by == "project":
        names = dict(Project.objects.filter(pk__in=groups).values_list("pk", "name"))
        groups = {names[pk]: sums for pk, sums in groups.items()}
    if group_by == "day":
        return Statement(month, group_by, totals, [(day.isoformat(), groups[day]) for day in sorted(groups)])
    return Statement(month, group_by, totals, sorted(groups.items(), key=lambda row: (-row[1].spend, row[0] or "")))


def tag_names(projects: tuple[int, ...], limit: int = 30) -> list[str]:
    """Steps through the index from name to name, since a tag may have any number of values."""
    names: set[str] = set()
    for project in projects[:limit]:
        dimensions = (
            MonthlyRollup.objects.filter(project_id=project).order_by("dimension").values_list("dimension", flat=True)
        )
        name = dimensions.filter(dimension__gt="").first()
        while name and len(names) < limit:
            if name.startswith("tag:"):
                names.add(name.removeprefix("tag:"))
            name = dimensions.filter(dimension__gt=name).first()
    return sorted(names)


def active_days(projects: tuple[int, ...]) -> Period | None:
    """From the first day with a request to the last."""
    ends: list[date] = []
    for project in projects:
        rows = DailyRollup.objects.filter(project_id=project)
        # Two queries, since SQLite reads a minimum or maximum from the index only when it is asked for alone.
        first = rows.aggregate(first=Min("day"))["first"]
        last = rows.aggregate(last=Max("day"))["last"]
        if first and last:
            ends += [first, last]
    return Period(min(ends), max(ends)) if ends else None


def projection(spent: int, recent_spend: int, recent_since: date) -> int:
    """This month's spend at its end, if spending goes on at the pace of `recent_spend` since that day began."""
    left_us = Period.this_month().end - now()
    elapsed_us = max(now() - midnight(recent_since), _MIN_PACE_US)
    return spent + recent_spend * left_us // elapsed_us


def names_in_use(projects: tuple[int, ...]) -> dict[str, list[str]]:
    """The providers and models of the last two weeks, for a filter to suggest."""
    recent = days_in(projects, Period.ending(timezone.localdate(), 14))
    pairs = list(recent.values_list("provider", "model").distinct()[:200])
    return {"providers": sorted({provider for provider, _ in pairs}), "models": sorted({model for _, model in pairs})}

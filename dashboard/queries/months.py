"""A month's statement."""

from datetime import date
from typing import Any, NamedTuple

from django.db.models import Max, Min
from django.utils import timezone

from dashboard.periods import Period, midnight
from dashboard.queries.aggregate import aggregate
from dashboard.queries.rollups import Pruned
from dashboard.queries.selection import Selection
from dashboard.queries.totals import days_in
from ingest.models import DailyRollup, Project
from ingest.models.measures import Totals
from ingest.times import now

GROUPINGS = ("project", "provider", "model", "user", "day")
_MIN_PACE_US = 86_400 * 10**6  # a day, so that one busy hour is not projected over the month


class Statement(NamedTuple):
    month: Period
    group_by: str
    totals: Totals
    groups: list[tuple[str | None, Totals]]  # `None` holds the requests with no such user or tag
    rest: Totals  # of the totals, in none of `groups`
    has_more: bool
    pruned: Pruned | None


def statement(selection: Selection, month: Period, group_by: str, limit: int | None, offset: int = 0) -> Statement:
    """Of a selection within the month. The dearest group comes first, and days go in order."""
    found = aggregate(selection, [group_by], sort=None if group_by == "day" else "spend", limit=limit, offset=offset)
    names = dict(Project.objects.filter(pk__in=selection.projects).values_list("pk", "name"))
    groups = [(_named(group_by, group.key[0], names), group.totals) for group in found.groups]
    return Statement(month, group_by, found.totals, groups, found.rest.totals, found.has_more, found.pruned)


def _named(group_by: str, key: Any, projects: dict[int, str]) -> str | None:
    if group_by == "project":
        return projects[key]
    if group_by == "day":
        return key.isoformat()
    if group_by in ("provider", "model"):  # only a missing user or tag is `None`
        return key or ""
    return key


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

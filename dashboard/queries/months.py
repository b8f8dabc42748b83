"""A month's totals, and its groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import OuterRef
from django.utils import timezone

from dashboard.periods import Period
from dashboard.queries import rollups
from dashboard.queries.aggregate import aggregate, totals_of
from dashboard.queries.figures import TOTALS
from dashboard.queries.rollups import Pruned
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from dashboard.queries.totals import combined, days_in, difference
from ingest.models import DailyRollup, Project
from ingest.models.measures import Totals
from ingest.models.rollups import LARGEST_SUM
from ingest.runtime.sql import snapshot

GROUPINGS = ("project", "provider", "model", "user", "day")


class Statement(NamedTuple):
    month: Period
    group_by: str
    totals: Totals
    groups: list[tuple[str | None, Totals]]  # `None` holds the requests with no such user or tag
    rest: Totals  # of the totals, in none of `groups`
    has_more: bool
    pruned: Pruned | None
    keys: list[Any]  # of `groups`, as `aggregate` gives them


class _Groups(NamedTuple):
    totals: Totals
    by_key: dict[Any, Totals]
    has_more: bool
    pruned: Pruned | None = None


def statement(
    selection: Selection,
    month: Period,
    group_by: str,
    limit: int | None,
    offset: int = 0,
    measures: Sequence[str] = TOTALS,
) -> Statement:
    """Of a selection within the month. The groups and the rest can be relied on only for `measures`."""
    with snapshot():
        sort = order_of(selection, group_by)
        found = None
        if limit and sort == "spend":
            found = _dearest_labels(selection, group_by, limit, offset, measures)
        if not found:
            whole = aggregate(selection, [group_by], sort=sort, limit=limit, offset=offset)
            by_key = {group.key[0]: group.totals for group in whole.groups}
            found = _Groups(whole.totals, by_key, whole.has_more, whole.pruned)
    names = dict(Project.objects.filter(pk__in=selection.projects).values_list("pk", "name"))
    groups = [(_named(group_by, key, names), totals) for key, totals in found.by_key.items()]
    rest = difference(found.totals, combined(found.by_key.values()))
    return Statement(month, group_by, found.totals, groups, rest, found.has_more, found.pruned, list(found.by_key))


def order_of(selection: Selection, group_by: str) -> str | None:
    """Days go in order. Otherwise the dearest comes first, and what a subscription covers goes by its list cost."""
    if group_by == "day":
        return None
    return "spend_then_cost" if subscriptions_among(selection) else "spend"


def subscriptions_among(selection: Selection) -> tuple[int, ...]:
    return tuple(Project.objects.filter(pk__in=selection.projects, subscription=True).values_list("pk", flat=True))


def _dearest_labels(
    selection: Selection, label: str, limit: int, offset: int, measures: Sequence[str]
) -> _Groups | None:
    """By user or tag, in half the time of `aggregate`. `None` where only that can answer."""
    if rollups.can_group([label]) or not rollups.can_filter(selection) or rollups.pruned_among(selection):
        return None
    totals = totals_of(selection)
    if totals.cost + totals.spend + totals.total > LARGEST_SUM // 2:  # sums are read far faster in 64 bits
        return None
    sums = ", ".join(f"coalesce(sum({name}), 0)::BIGINT" if name in measures else "0" for name in TOTALS)
    statement = f"""WITH dearest AS (
            SELECT key0 AS label, sum(spend) AS amount FROM $requests
            GROUP BY key0 ORDER BY amount DESC, key0 LIMIT {limit + 1:d} OFFSET {offset:d})
        SELECT label, {sums} FROM $requests JOIN dearest ON label IS NOT DISTINCT FROM key0
        GROUP BY label, amount ORDER BY amount DESC, label"""
    rows = scan(selection, statement, keys=[label])
    return _Groups(totals, {row[0]: Totals._make(row[1:]) for row in rows[:limit]}, has_more=len(rows) > limit)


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
    # Project by project, since only then can each end be read from the index.
    days = DailyRollup.objects.filter(project_id=OuterRef("pk")).values("day")
    first, last = days.order_by("day")[:1], days.order_by("-day")[:1]
    pairs = Project.objects.filter(pk__in=projects).annotate(first=first, last=last).values_list("first", "last")
    ends = [day for pair in pairs for day in pair if day]
    return Period(min(ends), max(ends)) if ends else None


def names_in_use(projects: tuple[int, ...]) -> dict[str, list[str]]:
    """The providers and models of the last two weeks, for a filter to suggest."""
    recent = days_in(projects, Period.ending(timezone.localdate(), 14))
    pairs = list(recent.values_list("provider", "model").distinct()[:200])
    return {"providers": sorted({provider for provider, _ in pairs}), "models": sorted({model for _, model in pairs})}

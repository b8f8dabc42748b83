"""What the rollups can tell of a selection. They alone know the requests that were pruned."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import F, Max, Min, Q, QuerySet, Sum

from dashboard.periods import Period
from dashboard.queries.selection import Selection
from dashboard.queries.totals import sums_by
from ingest.columns import reading
from ingest.columns.stores import Unavailable
from ingest.models import DailyRollup, MonthlyRollup, Project
from ingest.models.measures import Amounts, negated
from ingest.models.rollups import SERIES

FEW_ROWS = 5000
_REQUESTS_AS_QUICK_AS_A_ROW = 50
_FIELDS = {"project": "project_id", "day": "day", "week": "day", "month": "day"} | {name: name for name in SERIES}


class Row(NamedTuple):
    key: tuple[Any, ...] | None  # `None` if the rollup cannot tell which group it belongs to
    amounts: Amounts


class Pruned(NamedTuple):
    """The pruned requests that an answer cannot place."""

    requests: int  # with `in_totals`, exactly; otherwise the most that may match the filters
    days: Period
    in_totals: bool  # they are in the totals and the rest, but in no group


def can_filter(selection: Selection) -> bool:
    by_series = {*selection.only, *selection.but} <= set(SERIES)
    return by_series and selection.whole_days and not (selection.at_least or selection.any_id)


def can_group(dimensions: Sequence[str]) -> bool:
    return set(dimensions) <= _FIELDS.keys()


def are_few(rows: QuerySet[DailyRollup]) -> bool:
    return not rows[FEW_ROWS:].exists()


def are_quicker(selection: Selection) -> bool:
    """Than the copy. With thousands of models or hundreds of projects, they are nearly as many as the requests."""
    # Only the projects and days are in the index. Any other filter has to read every row that those leave.
    rows = DailyRollup.objects.filter(project_id__in=selection.projects, day__range=selection.dates)
    if are_few(rows):
        return True
    try:
        requests = reading.most_requests(selection.since, selection.until)
    except Unavailable:
        return True
    return not rows[requests // _REQUESTS_AS_QUICK_AS_A_ROW :].exists()


def days(selection: Selection) -> QuerySet[DailyRollup]:
    """The rows that may hold selected requests. They hold no others if `can_filter`."""
    rows = DailyRollup.objects.filter(project_id__in=selection.projects, day__range=selection.dates)
    for name in SERIES:
        if name in selection.only:
            rows = rows.filter(_among(name, selection.only[name]))
        if name in selection.but:
            rows = rows.exclude(_among(name, selection.but[name]))
    if selection.flags:
        rows = rows.alias(found=F("flags").bitand(selection.flags)).filter(found__gt=0)
    return rows


def by_day(rows: QuerySet[DailyRollup], dimensions: Sequence[str], measures: Sequence[str]) -> list[Row]:
    fields = [_FIELDS[name] for name in dimensions]
    return [Row(tuple(map(_key, dimensions, values)), amounts) for values, amounts in sums_by(rows, fields, measures)]


def pruned(selection: Selection, dimensions: Sequence[str], measures: Sequence[str]) -> tuple[list[Row], Pruned | None]:
    """Rows to add to the requests that remain, and what even those cannot show."""
    if not (hidden := pruned_among(selection)):
        return [], None
    selection = _rounded_outside(selection, hidden.days)
    rows = days(selection).filter(pruned=True)
    if can_filter(selection) and can_group(dimensions):
        return by_day(rows, dimensions, measures), None
    if label := _sole_label(selection, dimensions):
        return _by_label(selection, label, dimensions, measures), None
    if can_filter(selection):
        return [Row(None, amounts) for _, amounts in sums_by(rows, (), measures)], hidden._replace(in_totals=True)
    return [], hidden


def pruned_among(selection: Selection) -> Pruned | None:
    """For a page that lists or reads requests one by one."""
    if not Project.objects.filter(pk__in=selection.projects, pruned=True).exists():
        return None
    found = days(selection).filter(pruned=True).aggregate(count=Sum("requests"), first=Min("day"), last=Max("day"))
    if not found["count"]:
        return None
    return Pruned(found["count"], Period(found["first"], found["last"]), in_totals=False)


def _rounded_outside(selection: Selection, pruned_days: Period) -> Selection:
    """A bound that cuts no pruned day, such as the present moment, selects the same pruned requests at a midnight."""
    touched = Period(*selection.dates)
    if selection.since and selection.since <= pruned_days.start:
        selection = replace(selection, since=touched.start)
    if selection.until and selection.until >= pruned_days.end:
        selection = replace(selection, until=touched.end)
    return selection


def _among(name: str, values: Sequence[Any]) -> Q:
    return Q(**{f"{name}__in": ["" if value is None else value for value in values]})


def _key(dimension: str, value: Any) -> Any:
    if dimension == "week":
        return value - timedelta(value.weekday())
    if dimension == "month":
        return value.replace(day=1)
    return None if value == "" else value


def _sole_label(selection: Selection, dimensions: Sequence[str]) -> str | None:
    """The user or tag that the question is about, if its monthly rollups can answer."""
    asked = {*dimensions, *selection.only, *selection.but} - {"project", "month"}
    if len(asked) != 1 or selection.flags or selection.at_least or selection.any_id or not selection.whole_days:
        return None
    (label,) = asked
    if label != "user" and not label.startswith("tag:"):
        return None
    return None if _cuts_a_pruned_month(selection) else label


def _cuts_a_pruned_month(selection: Selection) -> bool:
    first, last = selection.dates
    left_out = Q(day__gte=first.replace(day=1), day__lt=first) | Q(day__gt=last, day__lte=Period.month(last).last)
    return DailyRollup.objects.filter(left_out, project_id__in=selection.projects, pruned=True).exists()


def _by_label(selection: Selection, label: str, dimensions: Sequence[str], measures: Sequence[str]) -> list[Row]:
    """The requests that lack the label are all of them, less those that have it."""
    first, last = selection.dates
    labelled = MonthlyRollup.objects.filter(
        project_id__in=selection.projects, dimension=label, month__range=(first.replace(day=1), last)
    ).exclude(value="")
    wanted = labelled.exclude(_among("value", selection.but.get(label, ())))
    if label in selection.only:
        wanted = wanted.filter(_among("value", selection.only[label]))
    sums = sums_by(wanted, ("project_id", "month", "value"), measures)
    if None in selection.only.get(label, (None,)) and None not in selection.but.get(label, ()):
        everything = days(selection).filter(pruned=True)
        for (project, day), amounts in sums_by(everything, ("project_id", "day"), measures):
            sums.append(((project, day.replace(day=1), None), amounts))
        for (project, month), amounts in sums_by(labelled, ("project_id", "month"), measures):
            sums.append(((project, month, None), negated(amounts)))
    positions = [("project", "month", label).index(name) for name in dimensions]
    return [Row(tuple(values[position] for position in positions), amounts) for values, amounts in sums]

"""A month against the months before it. `figure` is `spend`, or `cost` where a subscription covers the spend."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from dashboard.periods import DAY, Period, local, midnight
from dashboard.queries.aggregate import aggregate
from dashboard.queries.earlier import as_far_as, bounds, days_before, period_before
from dashboard.queries.future import future_start, so_far
from dashboard.queries.rollups import pruned_among
from dashboard.queries.selection import Selection
from ingest.models.measures import Totals
from ingest.times import now

MONTHS_SHOWN = 12
_WEEK_DAYS = 7


class Change(NamedTuple):
    """From the amount of `base` to that of `selection`."""

    amount: int
    base_amount: int
    selection: Selection
    base: Selection

    @property
    def size(self) -> int:
        return self.amount - self.base_amount

    @property
    def is_in_progress(self) -> bool:
        return bounds(self.selection)[1] > now()


class TrendMonth(NamedTuple):
    month: Period
    totals: Totals | None  # only the requests and the figure; `None` where pruning hides them
    change: Change | None


def twelve_months(any_time: Selection, last: Period, first_day: date, figure: str) -> list[TrendMonth]:
    """The latest first, and none from before `first_day`."""
    months = [last]
    while len(months) <= MONTHS_SHOWN and months[-1].first > first_day:  # one more, for the earliest one's change
        months.append(months[-1].previous)
    selection = so_far(any_time.during(months[-1].start, last.end))
    found = aggregate(selection, ["month"], figures=[figure, "unpriced_requests"], sort=None)
    by_month = {group.key[0]: Totals(**group.figures) for group in found.groups}

    def totals_in(month: Period) -> Totals | None:
        if found.pruned and month.first <= found.pruned.days.last and found.pruned.days.first <= month.last:
            return None
        return by_month.get(month.first, Totals())

    trend = []
    for month in months[:MONTHS_SHOWN]:
        this, totals = any_time.during(month.start, month.end), totals_in(month)
        amount, base_amount = amount_of(totals, figure), amount_of(totals_in(month.previous), figure)
        if amount is None or month.first <= first_day:
            change = None
        elif month.end > now():
            change = change_of(this, amount, figure)
        else:
            change = None if base_amount is None else Change(amount, base_amount, this, period_before(this))
        trend.append(TrendMonth(month, totals, change))
    return trend


def twelfth_month_from(day: date) -> Period:
    """Counting the day's own."""
    return Period.month(date(day.year + 1, day.month, 1)).previous


def change_of(selection: Selection, amount: int, figure: str) -> Change | None:
    """Against the period before, given the selection's own amount. One in progress meets only as much of it."""
    past, base = selection, as_far_as(selection, period_before(selection))
    if so_far(selection) != selection:
        past = replace(selection, until=future_start())
    since, until = bounds(selection)
    if since > now():
        return None
    if until > now() and pruned_among(base):  # a pruned day cannot be cut short, so only whole days are compared
        past = replace(selection, until=midnight(local(now()).date()))
        base = replace(base, until=midnight(local(bounds(base)[1]).date()))
        if bounds(past)[1] <= since:
            return None
        amount = getattr(_totals(past, figure) or Totals(), figure)
    base_amount = amount_of(_totals(base, figure), figure)
    return None if base_amount is None else Change(amount, base_amount, past, base)


def changes_by_group(
    whole: Change, dimension: str, amounts: Mapping[Any, int | None], figure: str
) -> dict[Any, Change]:
    """Of the groups that have these amounts so far, by key. One whose change cannot be known is left out."""
    if amounts and whole.selection.until == midnight(local(now()).date()):  # today is not compared
        amounts = _amounts(whole.selection, dimension, list(amounts), figure)
    before = _amounts(whole.base, dimension, list(amounts), figure) if amounts else {}
    return {
        key: whole._replace(amount=amount, base_amount=base_amount)
        for key, amount in amounts.items()
        if amount is not None and (base_amount := before.get(key)) is not None
    }


def changes_by_day(selection: Selection, amounts: Mapping[date, int | None], figure: str) -> dict[date, Change]:
    """Against the same weekday a week before, so that a Monday is not set against a Sunday."""
    week = _WEEK_DAYS * DAY
    earlier = as_far_as(selection, days_before(selection, _WEEK_DAYS))
    before = _amounts(earlier, "day", [day - week for day in amounts], figure)
    changes = {}
    for day, amount in amounts.items():
        base_amount = before.get(day - week)
        if amount is not None and base_amount:
            this = selection.during(midnight(day), midnight(day + DAY))
            base = earlier.during(midnight(day - week), midnight(day - week + DAY))
            changes[day] = Change(amount, base_amount, this, base)
    return changes


def amount_of(totals: Totals | None, figure: str) -> int | None:
    """Requests that lack a price did not cost nothing, even beside a failed call that did."""
    if totals is None:
        return None
    amount = getattr(totals, figure)
    return None if not amount and totals.unpriced_requests else amount


def _amounts(selection: Selection, dimension: str, keys: Sequence[Any], figure: str) -> dict[Any, int | None]:
    """Empty where pruning hides the groups."""
    found = aggregate(selection, [dimension], figures=[figure, "unpriced_requests"], keys=[(key,) for key in keys])
    if found.pruned:
        return {}
    return dict.fromkeys(keys, 0) | {group.key[0]: amount_of(Totals(**group.figures), figure) for group in found.groups}


def _totals(selection: Selection, figure: str) -> Totals | None:
    found = aggregate(selection, figures=[figure, "unpriced_requests"])
    return None if found.pruned else Totals(**found.whole.figures)

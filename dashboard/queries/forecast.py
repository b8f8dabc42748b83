"""What this month will have cost at its end.

Each week to come is expected to cost what the last seven days did, plus any steady growth, and is shared among its
days as earlier weeks were. The range comes from how much one week has differed from the next.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise
from math import hypot, sqrt
from statistics import fmean, median
from typing import NamedTuple

from dashboard.periods import DAY, Period, local, midnight
from dashboard.queries.aggregate import aggregate
from dashboard.queries.future import so_far
from dashboard.queries.selection import Selection
from ingest.times import now
from pricing.times import DAY_US

WEEK = 7  # days
HISTORY_DAYS = 8 * WEEK
DAYS_FOR_RANGE = 3 * WEEK
_WEEKS_FOR_GROWTH = 4
_STEADY = 0.7  # of the weeks must have moved the same way
_MOST_GROWTH = 0.25  # a week, since a launch's pace does not last
_TODAYS_ERROR = 0.25  # of today's cost, since it is not spent evenly over the hours
# Student's t for a range that holds 8 times in 10, by how many changes from week to week were seen.
_T_80 = {2: 1.886, 3: 1.638, 4: 1.533, 5: 1.476, 6: 1.440, 7: 1.415}


class Forecast(NamedTuple):
    spent: int  # so far
    expected: int
    history_days: int  # the whole days that it rests on
    low: int | None = None  # with too little history, there is no range
    high: int | None = None
    weekly_growth: float = 0  # 0.05 is 5%

    @property
    def has_a_week(self) -> bool:
        return self.history_days >= WEEK

    @property
    def is_idle(self) -> bool:
        return not self.history_days and self.expected == self.spent


def history() -> Period:
    """The days that a forecast is made from. They hold all of this month so far."""
    return Period.ending(local(now()).date(), HISTORY_DAYS + 1)


def forecast_of(selection: Selection, figure: str = "spend") -> Forecast:
    """For the selection's filters, whatever its period."""
    days = history()
    recent = so_far(replace(selection, since=days.start, until=days.end))
    found = aggregate(recent, ["day"], figures=[figure], sort=None)
    daily = {group.key[0]: group.figures[figure] for group in found.groups}
    if not found.pruned:
        return forecast(daily)
    # Pruning keeps a user's or a tag's total for a month, but not for its days.
    month = aggregate(replace(recent, since=Period.month(days.last).start), figures=[figure])
    kept = {day: amount for day, amount in daily.items() if day > found.pruned.days.last}
    return forecast(kept, spent=month.whole.figures[figure])


def forecast(daily: Mapping[date, int], spent: int | None = None) -> Forecast:
    """From the spend of each day of `history()`, so far."""
    today = local(now()).date()
    month = Period.month(today)
    if spent is None:
        spent = sum(amount for day, amount in daily.items() if month.first <= day <= today)
    first = _first_day(daily, today)
    past = [daily.get(day, 0) for day in Period(first, today - DAY).days]
    if len(past) < WEEK:
        return Forecast(spent, at_pace(spent, sum(past) + daily.get(today, 0), first), len(past))

    weeks = [sum(past[end - WEEK : end]) for end in range(len(past), WEEK - 1, -WEEK)][::-1]
    growth = _steady_growth(weeks)
    shares = _weekday_shares(past[-WEEK * len(weeks) :])
    days_ahead = range((month.last - today).days + 1)
    # What a whole week costs by then. The middle of the last seven days was four days ago.
    levels = [weeks[-1] * (1 + growth) ** ((ahead + 4) / WEEK) for ahead in days_ahead]
    costs = [levels[ahead] * shares[ahead % WEEK] for ahead in days_ahead]
    left_of_today = (midnight(today + DAY) - now()) / (midnight(today + DAY) - midnight(today))
    to_come = round(costs[0] * left_of_today + sum(costs[1:]))
    found = Forecast(spent, spent + to_come, len(past), weekly_growth=growth)
    if len(past) < DAYS_FOR_RANGE:
        return found

    level = fmean(levels)
    error = _weekly_error(past, growth) * level * _widening(sum(costs) / level)
    margin = round(hypot(_T_80[len(weeks) - 1] * error, _TODAYS_ERROR * costs[0]))
    return found._replace(low=spent + max(to_come - margin, 0), high=found.expected + margin)


def at_pace(spent: int, recent_spend: int, recent_since: date) -> int:
    """This month's spend at its end, if spending goes on at the pace of `recent_spend` since that day began."""
    left_us = Period.this_month().end - now()
    elapsed_us = max(now() - midnight(recent_since), DAY_US)  # so that one busy hour is not taken for every hour
    return spent + recent_spend * left_us // elapsed_us


def _first_day(daily: Mapping[date, int], today: date) -> date:
    """The history begins with the first spend, and begins again after a whole week with none."""
    first = today
    for day in sorted(daily, reverse=True):
        if daily[day] > 0 and day < first and (first - day).days <= WEEK and (today - day).days <= HISTORY_DAYS:
            first = day
    return first


def _steady_growth(weeks: Sequence[int]) -> float:
    """The usual change from one week to the next. One step up or one dear week is no growth."""
    if len(weeks) < _WEEKS_FOR_GROWTH:
        return 0
    changes = [later / earlier - 1 for earlier, later in pairwise(weeks)]
    usual = median(changes)
    agreeing = sum(change * usual > 0 for change in changes)
    return min(usual, _MOST_GROWTH) if agreeing >= _STEADY * len(changes) else 0


def _weekday_shares(days: Sequence[int]) -> list[float]:
    """Of whole weeks that end yesterday, so today's weekday comes first."""
    return [sum(days[weekday::WEEK]) / sum(days) for weekday in range(WEEK)]


def _weekly_error(past: Sequence[int], growth: float) -> float:
    """By what share any seven days, with the growth, have typically missed the seven that followed."""
    sums = [sum(past[start : start + WEEK]) for start in range(len(past) - WEEK + 1)]
    guesses = [earlier * (1 + growth) for earlier in sums[:-WEEK]]
    errors = [(actual - guess) / fmean([actual, guess]) for guess, actual in zip(guesses, sums[WEEK:], strict=True)]
    return sqrt(fmean(error**2 for error in errors))


def _widening(weeks_left: float) -> float:
    """The error of that many weeks, in errors of one. Within a week days even out, but a wrong level repeats."""
    return max(weeks_left, sqrt(weeks_left * (weeks_left + 1) / 2))

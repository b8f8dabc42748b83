"""Finds the days that cost far more than those before them."""

from collections.abc import Mapping
from datetime import date
from statistics import median
from typing import NamedTuple

from dashboard.periods import DAY, Period
from pricing.money import TICKS_PER_USD

HISTORY_DAYS = 14
_LEAST_HISTORY = 3  # days with any spend
_FACTOR = 2.5
_LEAST_EXCESS = TICKS_PER_USD
_WEEK = 7 * DAY


class Spike(NamedTuple):
    days: Period
    excess: int  # over as many usual days
    base: Period  # ordinary days to compare it with


def spikes(spend: Mapping[date, int], period: Period) -> list[Spike]:
    """The latest first. `spend` is by day, and reaches `HISTORY_DAYS` before the period."""
    found: list[Spike] = []
    for day in sorted(day for day in spend if period.first <= day <= period.last):
        if not (excess := _excess(spend, day)):
            continue
        days = Period(day, day)
        if found and found[-1].days.last == day - DAY:
            earlier = found.pop()
            days, excess = Period(earlier.days.first, day), earlier.excess + excess
        found.append(Spike(days, excess, _base(spend, days)))
    return found[::-1]


def _excess(spend: Mapping[date, int], day: date) -> int:
    """A job that runs every week is no spike after its first."""
    history = [amount for back in range(1, HISTORY_DAYS + 1) if (amount := spend.get(day - back * DAY, 0)) > 0]
    if len(history) < _LEAST_HISTORY or spend[day] < 1.5 * spend.get(day - _WEEK, 0):
        return 0
    usual = int(median(history))
    return spend[day] - usual if spend[day] >= max(_FACTOR * usual, usual + _LEAST_EXCESS) else 0


def _base(spend: Mapping[date, int], days: Period) -> Period:
    """The same weekdays if they can be had, so that a Monday is not set against a Sunday."""
    week_before = Period(days.first - _WEEK, days.last - _WEEK)
    if week_before.last < days.first and any(spend.get(day) for day in week_before.days):
        return week_before
    return Period.ending(days.first - DAY, len(days.days))

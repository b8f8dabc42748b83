"""When a rate has dropped, and when it has recovered. Pure functions of a series of hours."""

from collections.abc import Callable
from itertools import takewhile
from math import sqrt
from statistics import median
from typing import NamedTuple

from dashboard.alerts.watch import DAY_HOURS, FRESH_HOURS, WEEK_HOURS
from dashboard.queries.totals import combined
from ingest.ledger.measures import Totals

MIN_TURNS = 30
MIN_PROMPT = 1024  # on average; shorter prompts are not cached
LONGEST_STRETCH = 6  # hours; thinner traffic starts no alert
MIN_STRETCHES, SETTLED_STRETCHES = 3, 24
MIN_USUAL, MIN_DROP = 0.3, 0.2
COLLAPSE = 0.15  # of the usual rate: a drop, however noisy the series

Hours = dict[int, Totals]
Gauge = Callable[[Totals], tuple[int, int, int]]  # the rate's part, its whole, and the turns behind them


class Stretch(NamedTuple):
    """As few hours in a row as hold enough turns to judge."""

    first: int
    last: int
    totals: Totals
    part: int
    whole: int
    turns: int

    @property
    def rate(self) -> float:
        return self.part / self.whole


class Drop(NamedTuple):
    since: int
    usual: float
    limit: float
    saving: float  # what caching usually saves on a token of input, in ticks

    @property
    def well(self) -> float:
        """A rate must climb clear of the limit to count as well again."""
        return self.limit + (self.usual - self.limit) / 3

    def lasts(self, stretch: Stretch) -> bool:
        return stretch.rate < self.well


def stretches(hours: Hours, gauge: Gauge) -> list[Stretch]:
    """The latest first."""
    found: list[Stretch] = []
    last = None
    for hour in sorted(hours, reverse=True):
        if gauge(hours[hour])[1]:
            if last is None:
                last, totals = hour, hours[hour]
            else:
                totals = combined([totals, hours[hour]])
            if (reading := gauge(totals))[2] >= MIN_TURNS:
                found.append(Stretch(hour, last, totals, *reading))
                last = None
    return found


def could_be_a_drop(latest: Stretch, now: int) -> bool:
    fresh = latest.last >= now - FRESH_HOURS and latest.last - latest.first < LONGEST_STRETCH
    return fresh and latest.rate < 1 - MIN_DROP and latest.whole >= latest.turns * MIN_PROMPT


def find(series: list[Stretch], faults: list[range]) -> Drop | None:
    """Judges the latest stretch against those before its decline, leaving out the hours of earlier faults."""
    latest, *earlier = series
    if not (sound := [s for s in earlier if not any(s.last in fault for fault in faults)]):
        return None
    low = median(s.rate for s in sound) - MIN_DROP
    decline = [latest, *takewhile(lambda s: s.rate < low, earlier)]
    drop = against([s for s in sound if s.last < decline[-1].first], latest)
    if not drop or _is_habit(latest, earlier, drop):
        return None
    return drop._replace(since=[latest, *takewhile(drop.lasts, earlier)][-1].first)


def against(baseline: list[Stretch], latest: Stretch) -> Drop | None:
    if len(baseline) < MIN_STRETCHES:
        return None
    rates = sorted(stretch.rate for stretch in baseline)
    usual, poor = median(rates), rates[len(rates) // 10]
    chance = 5 * sqrt(usual * max(1 - usual, 0) / latest.turns)
    limit = max(usual - max(MIN_DROP, 4 * (usual - poor), chance), poor * COLLAPSE)
    if len(baseline) < SETTLED_STRETCHES:
        limit = min(limit, usual * 0.4)
    # A few huge prompts that miss can sink a rate, but they leave what the other turns get as it was.
    thinner = latest.part / latest.turns < 0.75 * median(s.part / s.turns for s in baseline)
    if usual < MIN_USUAL or latest.rate >= limit or not thinner:
        return None
    totals = combined(stretch.totals for stretch in baseline)
    return Drop(latest.first, usual, limit, totals.saved / totals.input)


def _is_habit(latest: Stretch, earlier: list[Stretch], drop: Drop) -> bool:
    """It dipped briefly at this time yesterday or last week, or it was this low in both of the last two weeks."""

    def low(lag: int, reach: int) -> list[bool]:
        hour = latest.last - lag
        return [
            drop.lasts(s) and s.rate < latest.rate + MIN_DROP
            for s in earlier
            if s.first - reach <= hour <= s.last + reach
        ]

    def dipped(lag: int) -> bool:
        return any(low(lag, 1)) and sum(around := low(lag, DAY_HOURS // 2)) * 3 < len(around)

    return dipped(DAY_HOURS) or dipped(WEEK_HOURS) or (any(low(WEEK_HOURS, 1)) and any(low(2 * WEEK_HOURS, 1)))


def has_recovered(series: list[Stretch], drop: Drop) -> bool:
    """It has been well for as many turns as it was bad on its last day, so a calm night ends nothing."""
    well = list(takewhile(lambda s: not drop.lasts(s), series))
    if len(well) < MIN_STRETCHES:
        return False
    bad = [s for s in series[len(well) :] if drop.lasts(s) and s.last >= drop.since]
    owed = sum(s.turns for s in bad if s.last > bad[0].last - DAY_HOURS)
    return sum(s.turns for s in well) >= owed or well[0].last - well[-1].first >= 3 * DAY_HOURS

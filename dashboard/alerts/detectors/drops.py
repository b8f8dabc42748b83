"""When a rate has dropped, and when it has recovered. Pure functions of a series of hours."""

from collections.abc import Callable
from itertools import takewhile
from math import sqrt
from statistics import median
from typing import NamedTuple

from dashboard.alerts.watch import DAY_HOURS, FRESH_HOURS
from dashboard.queries.totals import combined
from ingest.ledger.measures import Totals

MIN_TURNS = 30
MIN_PROMPT = 1024  # on average; shorter prompts are not cached
LONGEST_STRETCH = 6  # hours; thinner traffic starts no alert
MIN_STRETCHES, SETTLED_STRETCHES = 3, 24
MIN_USUAL, MIN_DROP = 0.3, 0.2
LONGEST_DIP = 6  # stretches in a day; more is no habit
COLLAPSE = 0.15  # of the usual rate: a drop, however noisy the series

Hours = dict[int, Totals]


class Reading(NamedTuple):
    """A rate, `part / whole`, and the turns behind it."""

    part: int
    whole: int
    turns: int
    sound: int = 0  # the turns that are known not to have failed


Gauge = Callable[[Totals], Reading]


class Stretch(NamedTuple):
    """As few hours in a row as hold enough turns to judge."""

    first: int
    last: int
    totals: Totals
    readings: dict[int, Reading]  # by hour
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
    """The latest first. An hour that has enough turns stands alone, so quiet hours beside it blur nothing."""
    found: list[Stretch] = []
    readings: dict[int, Reading] = {}
    for hour in sorted(hours, reverse=True):
        if (reading := gauge(hours[hour])).whole:
            readings = {hour: reading} if reading.turns >= MIN_TURNS else readings | {hour: reading}
            if sum(reading.turns for reading in readings.values()) >= MIN_TURNS:
                totals = combined(hours[h] for h in readings)
                found.append(Stretch(hour, max(readings), totals, readings, *gauge(totals)[:3]))
                readings = {}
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
    drop = against([s for s in sound if s.last < decline[-1].first], decline)
    return drop if drop and not _is_habit(latest, earlier, drop.usual) else None


def against(baseline: list[Stretch], decline: list[Stretch]) -> Drop | None:
    """The limit lies further below the usual rate for a noisy series, a small sample or a short history."""
    if len(baseline) < MIN_STRETCHES:
        return None
    rates, latest = sorted(stretch.rate for stretch in baseline), decline[0]
    usual, poor = median(rates), rates[len(rates) // 4]
    chance = 5 * sqrt(usual * max(1 - usual, 0) / latest.turns)
    limit = max(usual - max(MIN_DROP, 7 * (usual - poor), chance), usual * COLLAPSE)
    if len(baseline) < SETTLED_STRETCHES:
        limit = min(limit, usual * 0.4)
    if usual < MIN_USUAL or latest.rate >= limit:
        return None
    totals = combined(stretch.totals for stretch in baseline)
    drop = Drop(latest.first, usual, limit, totals.saved / totals.input)
    bad = list(takewhile(drop.lasts, decline))
    return drop._replace(since=bad[-1].first) if _failed_turns(bad, baseline, usual) >= MIN_TURNS else None


def _failed_turns(bad: list[Stretch], baseline: list[Stretch], usual: float) -> float:
    """In the last few hours. A few huge prompts can sink a rate, but they leave what other turns get as it was."""
    per_turn, start = median(s.part / s.turns for s in baseline), bad[0].last - LONGEST_STRETCH
    recent = [reading for s in bad for hour, reading in s.readings.items() if hour > start]
    return sum(max(r.turns - max(r.turns * r.part / r.whole / usual, r.part / per_turn, r.sound), 0) for r in recent)


def _is_habit(latest: Stretch, earlier: list[Stretch], usual: float) -> bool:
    """It dips briefly at this time of day or week, or it was this low in both of the last two weeks."""
    low = [s for s in earlier if s.rate < (usual + latest.rate) / 2]

    def near(days: int, reach: int) -> list[Stretch]:
        hour = latest.last - days * DAY_HOURS
        return [s for s in low if s.first - reach <= hour <= s.last + reach]

    dips = {days for days in range(1, 8) if near(days, 1) and len(near(days, DAY_HOURS // 2)) <= LONGEST_DIP}
    return bool(dips & {1, 7} or len(dips) > 1 or (near(7, 1) and near(14, 1)))


def has_recovered(series: list[Stretch], drop: Drop) -> bool:
    """It has been well for as many turns as it was bad on its last day, so a calm night ends nothing."""
    well = list(takewhile(lambda s: not drop.lasts(s), series))
    if len(well) < MIN_STRETCHES:
        return False
    bad = [s for s in series[len(well) :] if drop.lasts(s) and s.last >= drop.since]
    owed = sum(s.turns for s in bad if s.last > bad[0].last - DAY_HOURS)
    return sum(s.turns for s in well) >= owed or well[0].last - well[-1].first >= 3 * DAY_HOURS

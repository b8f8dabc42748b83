"""Decides when a rate, such as the hit rate, has dropped and when it has recovered. Nothing here reads the database.

Hours are grouped into windows with enough turns to judge, and the latest window is compared with a baseline of earlier
ones. For example, a steady rate of 95% has dropped once a busy hour is under 75%.
"""

from collections.abc import Callable
from itertools import takewhile
from math import sqrt
from statistics import median
from typing import NamedTuple

from dashboard.alerts.check import HOURS_PER_DAY, RECENT_HOURS
from dashboard.queries.totals import combined
from ingest.models.measures import Totals

MIN_TURNS = 30
MIN_PROMPT_TOKENS = 1024  # on average; shorter prompts are not cached
MAX_WINDOW_HOURS = 6  # traffic too thin to fill a window in this time starts no alert
MIN_WINDOWS = 3  # for a baseline, and for a recovery
FULL_BASELINE_WINDOWS = 24
SHORT_BASELINE_SHARE = 0.4  # with fewer windows, the rate must fall below this share of the usual rate
COLLAPSE_SHARE = 0.15  # below this share of the usual rate is a drop, however noisy the baseline
MIN_USUAL_RATE = 0.3
MIN_DROP = 0.2
MAX_DIP_WINDOWS = 6  # more low windows in a day are an outage, not a scheduled job
FULL_RECOVERY_HOURS = 3 * HOURS_PER_DAY

TotalsByHour = dict[int, Totals]


class Sample(NamedTuple):
    """A rate, `part / whole`, and the number of turns that it was measured on."""

    part: int
    whole: int
    turns: int
    healthy_turns: int = 0  # those known not to have failed


Measure = Callable[[Totals], Sample]


class Window(NamedTuple):
    """The fewest hours in a row that hold `MIN_TURNS` turns."""

    first_hour: int
    last_hour: int
    totals: Totals
    sample: Sample
    samples_by_hour: dict[int, Sample]

    @property
    def rate(self) -> float:
        return self.sample.part / self.sample.whole

    @property
    def turns(self) -> int:
        return self.sample.turns


class Drop(NamedTuple):
    """A drop, with the baseline that it fell from. An open alert stores these as lists, so keep the fields' order."""

    first_hour: int
    usual_rate: float
    threshold: float
    usual_saving: float  # ticks that caching saves on a token of input

    @property
    def recovery_rate(self) -> float:
        """A third of the way back from the threshold, so that a rate near the threshold does not flap."""
        return self.threshold + (self.usual_rate - self.threshold) / 3

    def affects(self, window: Window) -> bool:
        return window.rate < self.recovery_rate


def to_windows(hours: TotalsByHour, measure: Measure) -> list[Window]:
    """The latest first. An hour with enough turns is a window by itself, so quiet hours beside it do not dilute it."""
    windows: list[Window] = []
    samples: dict[int, Sample] = {}
    for hour in sorted(hours, reverse=True):
        sample = measure(hours[hour])
        if not sample.whole:
            continue
        if sample.turns >= MIN_TURNS:
            samples = {}
        samples[hour] = sample
        if sum(each.turns for each in samples.values()) >= MIN_TURNS:
            totals = combined(hours[each] for each in samples)
            windows.append(Window(hour, max(samples), totals, measure(totals), samples))
            samples = {}
    return windows


def could_be_a_drop(latest: Window, current_hour: int) -> bool:
    """A quick test that needs no baseline, so that most checks never load one."""
    is_recent = latest.last_hour >= current_hour - RECENT_HOURS
    is_busy = latest.last_hour - latest.first_hour < MAX_WINDOW_HOURS
    is_cacheable = latest.sample.whole >= latest.turns * MIN_PROMPT_TOKENS
    return is_recent and is_busy and is_cacheable and latest.rate < 1 - MIN_DROP


def find(windows: list[Window], past_problems: list[range]) -> Drop | None:
    """Compares the latest window with those before the rate began to fall, leaving out the hours of past alerts."""
    latest, *earlier = windows
    normal = [window for window in earlier if not any(window.last_hour in hours for hours in past_problems)]
    if not normal:
        return None
    low_rate = median(window.rate for window in normal) - MIN_DROP
    decline = [latest, *takewhile(lambda window: window.rate < low_rate, earlier)]
    baseline = [window for window in normal if window.last_hour < decline[-1].first_hour]
    drop = compare(baseline, decline)
    if drop and _is_recurring(latest, earlier, drop.usual_rate):
        return None
    return drop


def compare(baseline: list[Window], decline: list[Window]) -> Drop | None:
    """The drop from `baseline` to `decline`, if it is deep enough and affects enough turns."""
    if len(baseline) < MIN_WINDOWS:
        return None
    latest = decline[0]
    usual_rate = median(window.rate for window in baseline)
    threshold = _threshold(baseline, usual_rate, latest.turns)
    if usual_rate < MIN_USUAL_RATE or latest.rate >= threshold:
        return None
    totals = combined(window.totals for window in baseline)
    drop = Drop(latest.first_hour, usual_rate, threshold, totals.saved / totals.input)
    affected = list(takewhile(drop.affects, decline))
    if _failed_turns(affected, baseline, usual_rate) < MIN_TURNS:
        return None
    return drop._replace(first_hour=affected[-1].first_hour)


def _threshold(baseline: list[Window], usual_rate: float, turns: int) -> float:
    """The rate to fall below. It is lower for a noisy baseline, a small sample or a short history."""
    rates = sorted(window.rate for window in baseline)
    spread = usual_rate - rates[len(rates) // 4]  # from the median down to the lower quartile
    standard_error = sqrt(usual_rate * max(1 - usual_rate, 0) / turns)
    needed_drop = max(MIN_DROP, 7 * spread, 5 * standard_error)
    threshold = max(usual_rate - needed_drop, usual_rate * COLLAPSE_SHARE)
    if len(baseline) < FULL_BASELINE_WINDOWS:
        return min(threshold, usual_rate * SHORT_BASELINE_SHARE)
    return threshold


def _failed_turns(affected: list[Window], baseline: list[Window], usual_rate: float) -> float:
    """A low estimate of the turns that failed in the last few hours.

    A few huge prompts can sink a rate while every other turn still reads its usual tokens from the cache. So the turns
    that worked are estimated from the tokens too, and the highest estimate is taken.
    """
    usual_tokens_per_turn = median(window.sample.part / window.turns for window in baseline)
    too_old = affected[0].last_hour - MAX_WINDOW_HOURS
    recent = [sample for window in affected for hour, sample in window.samples_by_hour.items() if hour > too_old]
    failed = 0.0
    for sample in recent:
        working_by_rate = sample.turns * sample.part / sample.whole / usual_rate
        working_by_tokens = sample.part / usual_tokens_per_turn
        working = max(working_by_rate, working_by_tokens, sample.healthy_turns)
        failed += max(sample.turns - working, 0)
    return failed


def _is_recurring(latest: Window, earlier: list[Window], usual_rate: float) -> bool:
    """Whether the rate is regularly low at this hour, as when a nightly job runs without the cache."""
    low = [window for window in earlier if window.rate < (usual_rate + latest.rate) / 2]

    def low_windows(days_ago: int, within_hours: int = 1) -> int:
        hour = latest.last_hour - days_ago * HOURS_PER_DAY
        return sum(window.first_hour - within_hours <= hour <= window.last_hour + within_hours for window in low)

    def dipped_briefly(days_ago: int) -> bool:
        return low_windows(days_ago) > 0 and low_windows(days_ago, within_hours=HOURS_PER_DAY // 2) <= MAX_DIP_WINDOWS

    dips = [days_ago for days_ago in range(1, 8) if dipped_briefly(days_ago)]
    if 1 in dips or 7 in dips or len(dips) > 1:
        return True
    return low_windows(days_ago=7) > 0 and low_windows(days_ago=14) > 0


def has_recovered(windows: list[Window], drop: Drop) -> bool:
    """Whether the rate has been back for long enough that a quiet night cannot explain it.

    If the drop affected 1,000 turns in its last 24 hours, it takes 1,000 normal turns, or else three normal days.
    """
    normal = list(takewhile(lambda window: not drop.affects(window), windows))
    if len(normal) < MIN_WINDOWS:
        return False
    if normal[0].last_hour - normal[-1].first_hour >= FULL_RECOVERY_HOURS:
        return True
    affected = [window for window in windows if drop.affects(window) and window.last_hour >= drop.first_hour]
    last_day = [window for window in affected if window.last_hour > affected[0].last_hour - HOURS_PER_DAY]
    return sum(window.turns for window in normal) >= sum(window.turns for window in last_day)

"""A project is spending far more than it usually does at this hour."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from statistics import mean, median

from django.db.models import F, Max, Q, Sum

from dashboard.alerts.check import (
    HOURS_PER_DAY,
    HOURS_PER_WEEK,
    RECENT_HOURS,
    Check,
    Problem,
    Resolved,
    Results,
    hour_of,
    start_of,
)
from dashboard.alerts.details import SpendSpike
from dashboard.alerts.survey import Survey, projects_of
from dashboard.api.shapes import instant
from dashboard.models import Alert
from dashboard.queries.totals import difference, grouped, total
from ingest.models import Session
from ingest.models.measures import Totals
from pricing.money import TICKS_PER_USD

SUBJECT = "spend"
BASELINE_HOURS = 4 * HOURS_PER_WEEK
MAX_RISE_HOURS = 12  # the excess of at most this many hours counts toward firing
FACTOR = 3
FIRST_WEEK_FACTOR = 10  # until a week has passed, a Monday would look like a spike
MIN_EXCESS_TICKS = 10 * TICKS_PER_USD
LARGE_EXCESS_TICKS = 50 * TICKS_PER_USD  # fires even if it is all one session's
MIN_REQUESTS = 20
CACHE_ALERTS = (Alert.Kind.HIT_RATE_DROP, Alert.Kind.CACHE_FIELDS_MISSING)


class Baseline:
    """A project's hourly spend in the four weeks before `end_hour`, which later hours are compared with.

    With `uncached`, every hour counts what it would have cost with no prompt cache.
    """

    def __init__(self, check: Check, end_hour: int, *, uncached: bool = False) -> None:
        rows = check.hours_since(check.baseline_start(SUBJECT, end_hour - BASELINE_HOURS))
        amount = F("spend") + F("saved") if uncached else F("spend")
        self.spend = Counter(dict(rows.values_list("hour").annotate(sum=Sum(amount))))  # by hour, up to now
        ahead = total(check.ahead())
        self.spend[check.hour] -= ahead.spend + ahead.saved if uncached else ahead.spend
        self.first_hour = min((hour for hour, spend in self.spend.items() if spend > 0), default=end_hour)
        self.end_hour = end_hour
        # Short spikes stay in, so that a new nightly job becomes part of the baseline.
        long_spikes = [hours for hours in check.past_problem_hours(SUBJECT) if len(hours) > 2 * HOURS_PER_DAY]
        self.history = {
            hour: self.spend[hour]
            for hour in range(self.first_hour, end_hour)
            if not any(hour in spike for spike in long_spikes)
        }

    @property
    def has_enough_history(self) -> bool:
        return len(self.history) >= HOURS_PER_DAY and any(self.history.values())

    @cached_property
    def typical_day(self) -> float:
        """The median spend of the days that had any."""
        by_days_ago: Counter[int] = Counter()
        for hour, spend in self.history.items():
            by_days_ago[(self.end_hour - 1 - hour) // HOURS_PER_DAY] += spend
        return median(spend for spend in by_days_ago.values() if spend > 0)

    @cached_property
    def busy_hour(self) -> int:
        """The 90th percentile of the hours that had any spend."""
        active = sorted(spend for spend in self.history.values() if spend)
        return active[len(active) * 9 // 10]

    def usual(self, hour: int) -> float:
        """The mean spend at this hour of the week or, with under a week of history, at this hour of the day."""
        same_hours = self._same_hours(hour, HOURS_PER_WEEK) or self._same_hours(hour, HOURS_PER_DAY)
        return mean(self.history[each] for each in same_hours) if same_hours else 0

    def is_high(self, hour: int) -> bool:
        daily_peak = self._usual_peak(self._same_hours(hour, HOURS_PER_DAY)[:7])
        weekly_peak = self._usual_peak(self._same_hours(hour, HOURS_PER_WEEK))
        factor = FACTOR if len(self.history) >= HOURS_PER_WEEK else FIRST_WEEK_FACTOR
        return self.spend[hour] > factor * max(self.busy_hour, daily_peak, weekly_peak)

    def excess(self, hours: range) -> float:
        return sum(self.spend[hour] - self.usual(hour) for hour in hours)

    def _same_hours(self, hour: int, period_hours: int) -> list[int]:
        """The same hour of earlier days or weeks, the latest first."""
        last_hour = self.end_hour - 1
        latest = last_hour - (last_hour - hour) % period_hours
        return [each for each in range(latest, self.first_hour - 1, -period_hours) if each in self.history]

    def _usual_peak(self, hours: list[int]) -> int:
        """The second highest spend in or beside these hours, since the highest may be one heavy session."""
        peaks = sorted(max(self.history.get(hour + shift, 0) for shift in (-1, 0, 1)) for hour in hours)
        if len(peaks) < 2:
            return max(peaks, default=0)
        return peaks[-2]


def projects_to_check(survey: Survey) -> Iterable[int]:
    spent = Sum(F("spend") * 1.0)  # as a float, so that one project's sum cannot overflow and hide the others
    recent = survey.last_hours(MAX_RISE_HOURS).values("project_id").annotate(spent=spent)
    return projects_of(recent.filter(spent__gte=MIN_EXCESS_TICKS))


def detect(check: Check) -> Results:
    alert = check.open_alerts.get(SUBJECT)
    if alert:
        baseline = Baseline(check, hour_of(alert.since))
        if baseline.has_enough_history and not _has_recovered(check, baseline):
            yield _problem(check, baseline)
        else:
            yield Resolved(alert, Alert.Resolution.RECOVERED)
        return
    first_hour = _spike_start(check)
    if first_hour:
        baseline = Baseline(check, first_hour)
        if baseline.has_enough_history:
            yield _problem(check, baseline)


def _spike_start(check: Check) -> int | None:
    """The first hour of a run of high hours that reaches the present, if its excess is worth an alert."""
    earliest = check.hour - MAX_RISE_HOURS
    # A failing cache has its own alert, so then only a rise that it does not explain counts.
    baseline = Baseline(check, earliest, uncached=_cache_is_failing(check))
    if not baseline.has_enough_history:
        return None
    last = max(filter(baseline.is_high, range(check.hour - RECENT_HOURS, check.hour + 1)), default=None)
    if last is None:
        return None
    first = min(takewhile(baseline.is_high, range(last, earliest - 1, -1)))
    return first if _is_worth_an_alert(check, baseline, range(first, last + 1)) else None


def _cache_is_failing(check: Check) -> bool:
    baseline_start_us = check.hours_ago_us(BASELINE_HOURS)
    accepted = Q(resolution=Alert.Resolution.ACCEPTED, since__gt=baseline_start_us)
    cache_alerts = Alert.objects.filter(project_id=check.project_id, kind__in=CACHE_ALERTS)
    return cache_alerts.filter(Q(resolved_at=None) | accepted).exists()


def _is_worth_an_alert(check: Check, baseline: Baseline, hours: range) -> bool:
    """A large excess always is. A smaller one must be more than one heavy session or a handful of requests."""
    excess = baseline.excess(hours)
    if excess >= max(LARGE_EXCESS_TICKS, baseline.typical_day):
        return True
    sessions = Session.objects.filter(
        project_id=check.project_id, last_seen__gte=start_of(hours.start), first_seen__lte=check.now_us
    )
    heaviest_session = sessions.aggregate(most=Max("spend", default=0))["most"]
    requests = sum(check.hours_since(hours.start).values_list("requests", flat=True)) - check.ahead().count()
    return requests >= MIN_REQUESTS and excess - heaviest_session >= max(MIN_EXCESS_TICKS, baseline.typical_day / 4)


def _has_recovered(check: Check, baseline: Baseline) -> bool:
    """Whether spend has been near its usual level for a working day.

    It looks back at least 24 hours, and further until they cover most of a typical day's spend. So a spike on Friday
    is not resolved by an empty weekend.
    """
    usual = spent = 0.0
    for hours_ago, hour in enumerate(range(check.hour, baseline.end_hour, -1)):
        if baseline.is_high(hour) and baseline.spend[hour] >= MIN_EXCESS_TICKS / MAX_RISE_HOURS:
            return False
        usual += baseline.usual(hour)
        spent += baseline.spend[hour]
        covers_a_working_day = hours_ago >= HOURS_PER_DAY and usual >= baseline.typical_day * 0.8
        if covers_a_working_day or hours_ago >= HOURS_PER_WEEK:
            return spent <= max(2 * usual, usual + MIN_EXCESS_TICKS / 2)
    return False


def _problem(check: Check, baseline: Baseline) -> Problem:
    first = baseline.end_hour
    last = next(filter(baseline.is_high, range(check.hour, first, -1)), first)
    hours = range(first, last + 1)
    by_model = grouped(check.hours_since(first).filter(hour__lte=last), "model")
    if last == check.hour:
        ahead = grouped(check.ahead(), "model")
        by_model = {model: difference(totals, ahead.get(model, Totals())) for model, totals in by_model.items()}
    spent = sum(totals.spend for totals in by_model.values())
    usual = round(sum(baseline.usual(hour) for hour in hours))
    excess = max(spent - usual, 0)
    top_model = max(by_model, key=lambda model: by_model[model].spend, default="")
    since = start_of(first)
    return Problem(
        subject=SUBJECT,
        details=SpendSpike(
            since_us=since,
            hours=len(hours),
            spent=spent,
            usual=usual,
            excess=excess,
            top_model=top_model,
            top_model_spent=by_model[top_model].spend if top_model else 0,
        ),
        cost=excess,
        evidence={"since": instant(since)},
        since=since,
    )

"""A project is spending far more than it does at this hour."""

from collections import Counter
from functools import cached_property
from itertools import takewhile
from statistics import mean, median

from django.db.models import F, Max, Q, Sum

from dashboard.alerts.watch import DAY_HOURS, FRESH_HOURS, WEEK_HOURS, Ending, Finding, Findings, Watch, clock
from dashboard.api.shapes import instant
from dashboard.formatting import usd
from dashboard.models import Alert
from dashboard.queries.totals import grouped
from ingest.ledger.rollups import HOUR
from ingest.models import Session
from pricing.money import TICKS_PER_USD

SUBJECT = "spend"
HISTORY = 4 * WEEK_HOURS
LONGEST_RISE = 12  # hours over which an excess may add up
FACTOR, FIRST_WEEK_FACTOR = 3, 10  # until a week has passed, a Monday would look like a spike
MIN_EXCESS, MIN_SESSION_EXCESS = 10 * TICKS_PER_USD, 50 * TICKS_PER_USD
MIN_REQUESTS = 20
CACHE_FAULTS = (Alert.Kind.HIT_RATE_DROP, Alert.Kind.CACHE_FIELDS_MISSING)


class Rhythm:
    """A project's hourly spend, and what it was before the hour `end`."""

    def __init__(self, watch: Watch, end: int, *, uncached: bool = False) -> None:
        rows = watch.hours(watch.history_start(SUBJECT, end - HISTORY)).values_list("hour")
        self.spend = Counter(dict(rows.annotate(sum=Sum(F("spend") + F("saved") if uncached else "spend"))))
        self.first = min(+self.spend, default=end)
        # A short spike stays in, so that a new nightly job becomes part of the rhythm.
        faults = [episode for episode in watch.episodes(SUBJECT) if len(episode) > 2 * DAY_HOURS]
        self.past = {h: self.spend[h] for h in range(self.first, end) if not any(h in fault for fault in faults)}
        self.end = end

    @property
    def is_known(self) -> bool:
        return len(self.past) >= DAY_HOURS and any(self.past.values())

    @cached_property
    def typical_day(self) -> float:
        days: Counter[int] = Counter()
        for hour, spend in self.past.items():
            days[(self.end - 1 - hour) // DAY_HOURS] += spend
        return median((+days).values())

    @cached_property
    def busy_hour(self) -> int:
        active = sorted(spend for spend in self.past.values() if spend)
        return active[len(active) * 9 // 10]

    def _alike(self, hour: int, period: int) -> list[int]:
        """The same hour of earlier days or weeks, the latest first."""
        latest = self.end - 1 - (self.end - 1 - hour) % period
        return [h for h in range(latest, self.first - 1, -period) if h in self.past]

    def usual(self, hour: int) -> float:
        alike = self._alike(hour, WEEK_HOURS) or self._alike(hour, DAY_HOURS)
        return mean(self.past[h] for h in alike) if alike else 0

    def is_high(self, hour: int) -> bool:
        """Against the second highest of such hours, so that one heavy session sets no standard."""
        peaks = [self.busy_hour]
        for alike in (self._alike(hour, DAY_HOURS)[:7], self._alike(hour, WEEK_HOURS)):
            peaks += sorted(max(self.past.get(h + shift, 0) for shift in (-1, 0, 1)) for h in alike)[-2:][:1]
        return self.spend[hour] > max(peaks) * (FACTOR if len(self.past) >= WEEK_HOURS else FIRST_WEEK_FACTOR)

    def excess(self, hours: range) -> float:
        return sum(self.spend[hour] - self.usual(hour) for hour in hours)


def detect(watch: Watch) -> Findings:
    if alert := watch.open.get(SUBJECT):
        rhythm = Rhythm(watch, alert.since // HOUR)
        over = not rhythm.is_known or _has_settled(watch, rhythm)
        yield Ending(alert, Alert.Resolution.RECOVERED) if over else _finding(watch, rhythm)
    elif (watch.hours(watch.hour - LONGEST_RISE).aggregate(sum=Sum("spend"))["sum"] or 0) >= MIN_EXCESS:
        start = _rise(watch, Rhythm(watch, watch.hour - LONGEST_RISE, uncached=_cache_is_failing(watch)))
        if start and (rhythm := Rhythm(watch, start)).is_known:
            yield _finding(watch, rhythm)


def _cache_is_failing(watch: Watch) -> bool:
    """That has its own alert, so only what would be a spike without any cache is news."""
    accepted = Q(resolution=Alert.Resolution.ACCEPTED, since__gt=watch.now - HISTORY * HOUR)
    faults = Alert.objects.filter(project_id=watch.project_id, kind__in=CACHE_FAULTS)
    return faults.filter(Q(resolved_at=None) | accepted).exists()


def _rise(watch: Watch, rhythm: Rhythm) -> int | None:
    """The first hour of a run of high hours that reaches the present, if its excess is worth an alert."""
    if not rhythm.is_known:
        return None
    fresh = range(watch.hour, watch.hour - FRESH_HOURS - 1, -1)
    if not (last := next(filter(rhythm.is_high, fresh), None)):
        return None
    start = min(takewhile(rhythm.is_high, range(last, rhythm.end - 1, -1)))
    excess = rhythm.excess(range(start, last + 1))
    if excess >= max(MIN_SESSION_EXCESS, rhythm.typical_day):
        return start
    # Less than that must not be one heavy session, or a handful of requests.
    sessions = Session.objects.filter(project_id=watch.project_id, last_seen__gte=start * HOUR)
    heaviest = sessions.filter(first_seen__lte=watch.now).aggregate(most=Max("spend"))["most"] or 0
    requests = sum(watch.hours(start).values_list("requests", flat=True))
    return start if excess - heaviest >= max(MIN_EXCESS, rhythm.typical_day / 4) and requests >= MIN_REQUESTS else None


def _has_settled(watch: Watch, rhythm: Rhythm) -> bool:
    """Judged over a whole day, or as much longer as holds a usual day's work, so a night or a weekend ends nothing."""
    usual = spent = 0.0
    for length, hour in enumerate(range(watch.hour, rhythm.end, -1)):
        if rhythm.is_high(hour) and rhythm.spend[hour] >= MIN_EXCESS / LONGEST_RISE:
            return False
        usual, spent = usual + rhythm.usual(hour), spent + rhythm.spend[hour]
        if length >= WEEK_HOURS or (length >= DAY_HOURS and usual >= rhythm.typical_day * 0.8):
            return spent <= max(2 * usual, usual + MIN_EXCESS / 2)
    return False


def _finding(watch: Watch, rhythm: Rhythm) -> Finding:
    start = rhythm.end
    last = next(filter(rhythm.is_high, range(watch.hour, start, -1)), start)
    models = grouped(watch.hours(start).filter(hour__lte=last), "model")
    spent, usual = sum(t.spend for t in models.values()), round(sum(map(rhythm.usual, range(start, last + 1))))
    span = "hour" if last == start else f"{last - start + 1:,} hours"
    change = f"In the {span} from {clock(start)} the project spent {usd(spent)}, where {usd(usual)} is usual."
    if top := max(models, key=lambda model: models[model].spend, default=None):
        change += f" The largest part, {usd(models[top].spend)}, went to {top}."
    return Finding(
        subject=SUBJECT,
        title="Spend is far above its usual level",
        change=change,
        costing=f"{usd(max(spent - usual, 0))} more than usual.",
        cost=max(spent - usual, 0),
        evidence={"since": instant(start * HOUR)},
        since=start * HOUR,
    )

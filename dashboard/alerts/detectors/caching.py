"""A prompt cache that stopped working, or that a provider stopped reporting.

Streamed calls are judged apart from the rest, since relays often break only those.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Q, QuerySet, Sum
from msgspec import json

from dashboard.alerts.check import HOURS_PER_DAY, IDLE_DAYS, RECENT_HOURS, Check, Problem, Resolved, Results, start_of
from dashboard.alerts.details import MAX_LISTED, CacheFieldsMissing, CacheProblem, HitRateDrop, RateDrop
from dashboard.alerts.detectors import drops
from dashboard.alerts.detectors.drops import Drop, Sample, TotalsByHour, Window
from dashboard.alerts.survey import Survey, projects_of
from dashboard.api.shapes import instant
from dashboard.models import Alert
from dashboard.queries.totals import combined, difference, grouped
from ingest.models import HourlyRollup, Request
from ingest.models.measures import MEASURES, Totals

BASELINE_HOURS = 15 * HOURS_PER_DAY
_LATEST_WINDOW_HOURS = RECENT_HOURS + drops.MAX_WINDOW_HOURS  # how far back it can start


class Series(NamedTuple):
    """The calls that share one baseline."""

    provider: str
    model: str
    streamed: bool


def projects_to_check(survey: Survey) -> Iterable[int]:
    """Those with a series that is busy enough to fill a window."""
    series = survey.last_hours(_LATEST_WINDOW_HOURS).values("project_id", *Series._fields)
    return projects_of(series.annotate(count=Sum("requests")).filter(count__gte=drops.MIN_TURNS))


class Detector(ABC):
    subject_fields: tuple[str, ...]  # series that agree in these share one alert
    details_type: type[CacheProblem]
    max_share_of_usual = 1.0  # a drop counts only below this share of the usual rate

    @abstractmethod
    def measure(self, totals: Totals) -> Sample: ...

    def detect(self, check: Check) -> Results:
        candidates: dict[str, list[Series]] = {subject: [] for subject in check.open_alerts}
        recent = check.hours_since(check.hour - _LATEST_WINDOW_HOURS)
        for series, hours in _by_series(recent, check.ahead(), check.hour).items():
            windows = drops.to_windows(hours, self.measure)
            if windows and drops.could_be_a_drop(windows[0], check.hour):
                subject = json.encode([getattr(series, name) for name in self.subject_fields]).decode()
                candidates.setdefault(subject, []).append(series)
        for subject, its_series in candidates.items():
            yield from self._check_subject(check, subject, its_series)

    def _check_subject(self, check: Check, subject: str, candidates: list[Series]) -> Results:
        alert = check.open_alerts.get(subject)
        dropped = _stored_drops(alert) if alert else {}
        hours = _history(check, subject, candidates, dropped)
        windows = defaultdict(list, {series: drops.to_windows(own, self.measure) for series, own in hours.items()})

        for series in candidates:
            if series in dropped or not windows[series]:
                continue
            drop = _find_drop(check, subject, series, windows)
            if drop and windows[series][0].rate < drop.usual_rate * self.max_share_of_usual:
                dropped[series] = drop

        idle_since = check.hour - IDLE_DAYS * HOURS_PER_DAY
        in_use = [series for series in dropped if max(hours[series], default=0) > idle_since]
        if alert and not in_use:
            yield Resolved(alert, Alert.Resolution.IDLE)
        elif alert and all(drops.has_recovered(windows[series], dropped[series]) for series in in_use):
            yield Resolved(alert, Alert.Resolution.RECOVERED)
        elif dropped:
            yield self._problem(subject, dropped, hours)

    def _problem(self, subject: str, dropped: dict[Series, Drop], hours: dict[Series, TotalsByHour]) -> Problem:
        rates = []
        lost = 0.0
        is_priced = False
        for series, drop in sorted(dropped.items()):
            affected = self._affected_totals(hours[series], drop)
            sample = self.measure(affected)
            rate = sample.part / sample.whole if sample.whole else None
            rates.append(RateDrop(series.model, series.streamed, sample.turns, rate, drop.usual_rate))
            lost += max(drop.usual_saving * affected.input - affected.saved, 0)
            is_priced = is_priced or affected.cost > 0
        cost = round(lost) if is_priced else None
        since = start_of(min(drop.first_hour for drop in dropped.values()))
        filters = _shared_filters(list(dropped))
        return Problem(
            subject=subject,
            details=self.details_type(
                provider=filters["provider"],
                since_us=since,
                drops=rates[:MAX_LISTED],
                more_drops=len(rates[MAX_LISTED:]),
                lost=cost,
            ),
            cost=cost,
            evidence=filters | {"since": instant(since)},
            since=since,
            # The baseline is kept with the alert, so that a lasting drop never becomes the usual rate.
            detector_state={"faults": [[list(series), list(drop)] for series, drop in dropped.items()]},
        )

    def _affected_totals(self, hours: TotalsByHour, drop: Drop) -> Totals:
        """The sum of the hours since the drop in which the rate was still low."""
        affected = []
        for hour, totals in hours.items():
            sample = self.measure(totals)
            if hour >= drop.first_hour and sample.part < sample.whole * drop.recovery_rate:
                affected.append(totals)
        return combined(affected)


class HitRate(Detector):
    """Watches the share of input that is read from the cache, cold starts exempt."""

    subject_fields = ("provider", "model")
    details_type = HitRateDrop

    def measure(self, totals: Totals) -> Sample:
        return Sample(totals.cache_read, totals.reported_input - totals.exempt_input, totals.warm_turns)


class Reporting(Detector):
    """Watches the share of input whose usage has cache fields."""

    subject_fields = ("provider",)
    details_type = CacheFieldsMissing
    max_share_of_usual = 0.5  # some relays leave the fields out now and then

    def measure(self, totals: Totals) -> Sample:
        return Sample(totals.reported_input, totals.input, totals.requests, healthy_turns=totals.warm_turns)


def _stored_drops(alert: Alert) -> dict[Series, Drop]:
    return {Series(*series): Drop(*drop) for series, drop in alert.detector_state["faults"]}


def _history(
    check: Check, subject: str, candidates: list[Series], dropped: dict[Series, Drop]
) -> dict[Series, TotalsByHour]:
    """The hours of these series' models, back to the start of the baseline or of the oldest drop."""
    baseline_start = check.baseline_start(subject, check.hour - BASELINE_HOURS)
    rows = check.hours_since(min([baseline_start, *(drop.first_hour for drop in dropped.values())]))
    involved = [*candidates, *dropped]
    of_models = Q(provider=involved[0].provider, model__in={series.model for series in involved})
    return _by_series(rows.filter(of_models), check.ahead().filter(of_models), check.hour)


def _by_series(rows: QuerySet[HourlyRollup], ahead: QuerySet[Request], this_hour: int) -> dict[Series, TotalsByHour]:
    found: dict[Series, TotalsByHour] = defaultdict(dict)
    for provider, model, streamed, hour, *sums in rows.values_list(*Series._fields, "hour", *MEASURES):
        hours = found[Series(provider, model, streamed)]
        totals = Totals._make(sums)
        hours[hour] = combined([hours[hour], totals]) if hour in hours else totals
    if not ahead.exists():  # nearly always, and ten times quicker to ask
        return found
    for key, totals in grouped(ahead, *Series._fields).items():
        hours = found[Series._make(key)]
        so_far = difference(hours.pop(this_hour, totals), totals)
        if so_far.requests > 0:
            hours[this_hour] = so_far
    return found


def _find_drop(check: Check, subject: str, series: Series, windows: dict[Series, list[Window]]) -> Drop | None:
    own = windows[series]
    first_hour = own[-1].first_hour
    if len(own) > drops.MIN_WINDOWS or first_hour < check.hour - HOURS_PER_DAY:
        return drops.find(own, check.past_problem_hours(subject))
    # An app that has just turned streaming on or off has no baseline yet, so use its calls from before the switch.
    other_mode = windows[series._replace(streamed=not series.streamed)]
    drop = drops.compare([window for window in other_mode if window.last_hour < first_hour], own)
    if drop and own[0].rate < drop.usual_rate * drops.COLLAPSE_SHARE:
        return drop
    return None


def _shared_filters(all_series: list[Series]) -> dict[str, str]:
    """The narrowest Logs filters that cover all these series of one provider."""
    first = all_series[0]
    filters = {"provider": first.provider}
    if all(series.model == first.model for series in all_series):
        filters["model"] = first.model
    if all(series.streamed == first.streamed for series in all_series):
        filters["streamed"] = "true" if first.streamed else "false"
    return filters

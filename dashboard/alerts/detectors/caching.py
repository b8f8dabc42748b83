"""A prompt cache that stopped working, or that a provider stopped reporting.

Streamed calls are judged apart from the rest, since relays often break only those.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from typing import NamedTuple

from django.db.models import QuerySet
from msgspec import json

from dashboard.alerts.detectors import drops
from dashboard.alerts.detectors.drops import Drop, Reading, Stretch
from dashboard.alerts.watch import DAY_HOURS, FRESH_HOURS, IDLE_DAYS, Ending, Finding, Findings, Watch, clock, some
from dashboard.api.shapes import instant
from dashboard.formatting import percent, usd
from dashboard.models import Alert
from dashboard.queries.totals import combined
from ingest.ledger.measures import MEASURES, Totals
from ingest.ledger.rollups import HOUR
from ingest.models import HourlyRollup

HISTORY = 15 * DAY_HOURS


class Series(NamedTuple):
    provider: str
    model: str
    streamed: bool


class Detector(ABC):
    scope: tuple[str, ...]  # the fields of a series that one alert covers
    title: str
    part: str
    costing: str
    ceiling = 1.0  # a drop must go below this share of the usual rate

    @abstractmethod
    def gauge(self, totals: Totals) -> Reading: ...

    def detect(self, watch: Watch) -> Findings:
        suspects: dict[str, list[Series]] = {subject: [] for subject in watch.open}
        for series, hours in _by_series(watch.hours(watch.hour - FRESH_HOURS - drops.LONGEST_STRETCH)).items():
            if any(drops.could_be_a_drop(latest, watch.hour) for latest in drops.stretches(hours, self.gauge)[:1]):
                suspects.setdefault(json.encode(series[: len(self.scope)]).decode(), []).append(series)
        for subject, suspected in suspects.items():
            yield from self._judge(watch, subject, suspected)

    def _judge(self, watch: Watch, subject: str, suspected: list[Series]) -> Findings:
        alert = watch.open.get(subject)
        faults = {Series(*series): Drop(*drop) for series, drop in alert.memory["faults"]} if alert else {}
        first = watch.history_start(subject, watch.hour - HISTORY)
        rows = watch.hours(min([first, *(drop.since for drop in faults.values())]))
        involved = [*suspected, *faults]
        hours = _by_series(rows.filter(provider=involved[0].provider, model__in={s.model for s in involved}))
        history = defaultdict(list, {series: drops.stretches(own, self.gauge) for series, own in hours.items()})
        for series in suspected:
            drop = _drop(watch, subject, series, history) if series not in faults and history[series] else None
            if drop and history[series][0].rate < drop.usual * self.ceiling:
                faults[series] = drop
        live = [s for s in faults if max(hours[s], default=0) > watch.hour - IDLE_DAYS * DAY_HOURS]
        if alert and all(drops.has_recovered(history[series], faults[series]) for series in live):
            yield Ending(alert, Alert.Resolution.RECOVERED if live else Alert.Resolution.IDLE)
        elif faults:
            yield self._finding(subject, faults, hours)

    def _finding(self, subject: str, faults: dict[Series, Drop], hours: dict[Series, drops.Hours]) -> Finding:
        parts, priced, lost = [], False, 0.0
        for series, drop in sorted(faults.items()):
            readings = {hour: self.gauge(totals) for hour, totals in hours[series].items() if hour >= drop.since}
            bad = combined(hours[series][h] for h, r in readings.items() if r.part < r.whole * drop.well)
            part, whole, turns, _ = self.gauge(bad)
            calls = f"{turns:,} {'streamed' if series.streamed else 'unstreamed'} calls"
            rates = {"rate": percent(part / whole if whole else None), "usual": percent(drop.usual)}
            parts.append(self.part.format(calls=calls, model=series.model, **rates))
            priced, lost = priced or bad.cost > 0, lost + max(drop.saving * bad.input - bad.saved, 0)
        since, cost = min(drop.since for drop in faults.values()), round(lost) if priced else None
        shared = {
            name: values[0] for name, *values in zip(Series._fields, *faults, strict=True) if len(set(values)) == 1
        }
        return Finding(
            subject=subject,
            title=self.title.format(**shared),
            change=f"Since {clock(since)}: {some(parts, '; ')}.",
            costing=self.costing.format(usd(cost)) if priced else "The cost is unknown, since the model has no price.",
            cost=cost,
            evidence={name: str(value).lower() if name == "streamed" else value for name, value in shared.items()}
            | {"since": instant(since * HOUR)},
            since=since * HOUR,
            memory={"faults": [[list(series), list(drop)] for series, drop in faults.items()]},
        )


class HitRate(Detector):
    scope = ("provider", "model")
    title = "The prompt cache hit rate fell for {model} at {provider}"
    part = "{rate} on {calls}, where {usual} is usual"
    costing = "About {} more than at the usual hit rate."

    def gauge(self, totals: Totals) -> Reading:
        return Reading(totals.cache_read, totals.reported_input - totals.exempt_input, totals.warm_turns)


class Reporting(Detector):
    scope = ("provider",)
    ceiling = 0.5  # some relays leave the fields out now and then
    title = "{provider} has stopped reporting cache fields"
    part = "{rate} of the input of {calls} to {model} came with cache fields, where {usual} is usual"
    costing = "About {} of the usual savings is unaccounted for: it is lost, or else the cost is overstated."

    def gauge(self, totals: Totals) -> Reading:
        return Reading(totals.reported_input, totals.input, totals.requests, sound=totals.warm_turns)


def _by_series(rows: QuerySet[HourlyRollup]) -> dict[Series, drops.Hours]:
    found: dict[Series, drops.Hours] = defaultdict(dict)
    for provider, model, streamed, hour, *sums in rows.values_list(*Series._fields, "hour", *MEASURES):
        hours, totals = found[Series(provider, model, streamed)], Totals._make(sums)
        hours[hour] = combined([hours[hour], totals]) if hour in hours else totals
    return found


def _drop(watch: Watch, subject: str, series: Series, history: dict[Series, list[Stretch]]) -> Drop | None:
    own = history[series]
    if len(own) > drops.MIN_STRETCHES or own[-1].first < watch.hour - DAY_HOURS:
        return drops.find(own, watch.episodes(subject))
    # An app that has just begun to stream, or ceased to, is held to what it got before.
    before = [s for s in history[series._replace(streamed=not series.streamed)] if s.last < own[-1].first]
    drop = drops.against(before, own)
    return drop if drop and own[0].rate < drop.usual * drops.COLLAPSE else None

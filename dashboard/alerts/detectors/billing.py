"""A provider's charges have drifted from the computed cost. Yesterday counts too, since bills arrive late."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.db.models import QuerySet

from dashboard import words
from dashboard.alerts.watch import IDLE_DAYS, Ending, Finding, Findings, Watch, some
from dashboard.formatting import usd
from dashboard.models import Alert
from dashboard.periods import DAY, day_and_month, local, midnight
from dashboard.queries.totals import combined, grouped
from ingest.ledger.measures import Totals
from ingest.models import DailyRollup
from pricing import causes
from pricing.money import TICKS_PER_USD

MIN_REQUESTS = 20
MIN_GAP, LARGE_GAP = TICKS_PER_USD, 25 * TICKS_PER_USD
MIN_SHARE = 0.01  # of the cost of the day's billed requests, unless the gap is large
_NO_COMPARISON = ("", causes.UNPRICED)


@dataclass
class Comparison:
    """A provider's requests that have both a charge and a cost."""

    agreeing: list[Totals] = field(default_factory=list)
    differing: list[tuple[str, str, Totals]] = field(default_factory=list)  # with the model and the cause

    @property
    def wrong(self) -> Totals:
        return combined(totals for *_, totals in self.differing)

    @property
    def ratio(self) -> float:
        return self.wrong.billed / max(self.wrong.cost, 1)

    @property
    def gap(self) -> int:
        """One model's discount does not hide another's overcharge."""
        return sum(abs(totals.billed - totals.cost) for *_, totals in self.differing)

    @property
    def tolerance(self) -> float:
        return min(combined([*self.agreeing, self.wrong]).cost * MIN_SHARE, LARGE_GAP)

    @property
    def drifts(self) -> bool:
        return self.wrong.requests >= MIN_REQUESTS and self.gap >= max(self.tolerance, MIN_GAP)


def detect(watch: Watch) -> Findings:
    for alert in watch.open.values():
        yield _follow(watch, alert)
    recent = watch.days(watch.today - DAY).exclude(provider__in=watch.open)
    if (
        sum(recent.exclude(cause__in=(*_NO_COMPARISON, causes.AGREES)).values_list("requests", flat=True))
        < MIN_REQUESTS
    ):
        return
    for provider, days in _compare(recent).items():
        if drifting := {day: compared for day, compared in days.items() if compared.drifts}:
            found, accepted = _finding(provider, drifting), watch.accepted(provider)
            if not accepted or _is_worse(found.memory, accepted.memory):
                yield found


def _is_worse(drift: dict[str, Any], accepted: dict[str, Any]) -> bool:
    """It has a new cause, or overcharges twice as much. A ratio wanders with the traffic, so less is no news."""
    return drift["cause"] not in accepted["causes"] or drift["ratio"] - 1 > max(2 * (accepted["ratio"] - 1), MIN_SHARE)


def _compare(rows: QuerySet[DailyRollup]) -> dict[str, dict[date, Comparison]]:
    found: dict[str, dict[date, Comparison]] = defaultdict(lambda: defaultdict(Comparison))
    billed = grouped(rows.exclude(cause__in=_NO_COMPARISON), "provider", "day", "model", "cause")
    for (provider, day, model, cause), totals in billed.items():
        if cause == causes.AGREES:
            found[provider][day].agreeing.append(totals)
        else:
            found[provider][day].differing.append((model, cause, totals))
    return found


def _follow(watch: Watch, alert: Alert) -> Finding | Ending:
    """It is over when a reprice removes the gap, or when the same models are billed rightly for a whole day."""
    rows = watch.days(local(alert.since).date()).filter(provider=alert.subject)
    days = _compare(rows)[alert.subject]
    if not (drifting := {day: compared for day, compared in days.items() if compared.gap > compared.tolerance / 2}):
        return Ending(alert, Alert.Resolution.RECOVERED)
    if (last := max(drifting)) < watch.today - DAY:
        right = rows.filter(day__gt=last, cause=causes.AGREES, model__in={m for m, *_ in drifting[last].differing})
        if sum(right.values_list("requests", flat=True)) >= MIN_REQUESTS:
            return Ending(alert, Alert.Resolution.RECOVERED)
    if last < watch.today - DAY * IDLE_DAYS:
        return Ending(alert, Alert.Resolution.IDLE)
    return _finding(alert.subject, {day: compared for day, compared in days.items() if compared.differing})


def _finding(provider: str, days: dict[date, Comparison]) -> Finding:
    whole = Comparison(differing=[part for compared in days.values() for part in compared.differing])
    wrong, first, gaps = whole.wrong, min(days), Counter[str]()
    for _, cause, totals in whole.differing:
        gaps[cause] += abs(totals.billed - totals.cost)
    net, models = wrong.billed - wrong.cost, sorted({model for model, *_ in whole.differing})
    direction, chief = "less" if net < 0 else "more", max(gaps, key=gaps.__getitem__)
    return Finding(
        subject=provider,
        title=f"{provider} is billing {direction} than the computed cost",
        change=f"Since {day_and_month(first)}, {wrong.requests:,} requests to {some(models)} were billed "
        f"{usd(wrong.billed)}, against a computed {usd(wrong.cost)}. {words.CAUSES[chief]}.",
        costing=f"{usd(abs(net))} {direction} than computed.",
        cost=net,
        evidence={"provider": provider, "flag": "billed_differs", "since": first.isoformat()},
        since=midnight(first),
        memory={"ratio": days[max(days)].ratio, "cause": chief, "causes": sorted(gaps)},
    )

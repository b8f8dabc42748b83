"""A provider's charges have drifted from the computed cost. Yesterday counts too, since bills arrive late."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum

from dashboard.alerts.check import IDLE_DAYS, Check, Problem, Resolved, Results
from dashboard.alerts.details import MAX_LISTED, BillingDrift
from dashboard.alerts.survey import Survey, projects_of
from dashboard.models import Alert
from dashboard.periods import DAY, local, midnight
from dashboard.queries.totals import combined, grouped
from ingest.models import DailyRollup
from ingest.models.measures import Totals
from pricing import causes
from pricing.money import TICKS_PER_USD

MIN_REQUESTS = 20
MIN_GAP_TICKS = TICKS_PER_USD
LARGE_GAP_TICKS = 25 * TICKS_PER_USD
MIN_SHARE = 0.01  # of the cost of the day's billed requests, unless the gap is large
_AS_AGREED = (causes.AGREES, causes.BELOW_TERMS)
_NO_COMPARISON = ("", causes.UNPRICED)


class Mismatch(NamedTuple):
    """One model's requests that were billed differently than computed, for one cause."""

    model: str
    cause: str
    totals: Totals

    @property
    def gap(self) -> int:
        return abs(self.totals.billed - self.totals.cost)


@dataclass
class BilledDay:
    """One provider's requests of one day that have both a charge and a computed cost."""

    agreeing: list[Totals] = field(default_factory=list)
    mismatches: list[Mismatch] = field(default_factory=list)

    @property
    def mismatched(self) -> Totals:
        return combined(mismatch.totals for mismatch in self.mismatches)

    @property
    def ratio(self) -> float:
        return self.mismatched.billed / max(self.mismatched.cost, 1)

    @property
    def gap(self) -> int:
        """Summed without signs, so that one model's discount does not hide another's overcharge."""
        return sum(mismatch.gap for mismatch in self.mismatches)

    @property
    def tolerance(self) -> float:
        return min(combined([*self.agreeing, self.mismatched]).cost * MIN_SHARE, LARGE_GAP_TICKS)

    @property
    def has_drifted(self) -> bool:
        return self.mismatched.requests >= MIN_REQUESTS and self.gap >= max(self.tolerance, MIN_GAP_TICKS)


def projects_to_check(survey: Survey) -> Iterable[int]:
    mismatched = survey.since_yesterday().exclude(cause__in=(*_NO_COMPARISON, *_AS_AGREED))
    return projects_of(mismatched.values("project_id").annotate(count=Sum("requests")).filter(count__gte=MIN_REQUESTS))


def detect(check: Check) -> Results:
    for alert in check.open_alerts.values():
        yield _recheck(check, alert)
    recent = check.days_since(check.today - DAY).exclude(provider__in=check.open_alerts)
    for provider, days in _by_provider_and_day(recent).items():
        drifted = {day: billed for day, billed in days.items() if billed.has_drifted}
        if not drifted:
            continue
        problem = _problem(provider, drifted)
        accepted = check.last_accepted(provider)
        if not accepted or _is_worse(problem.detector_state, accepted.detector_state):
            yield problem


def _count_requests(rows: QuerySet[DailyRollup]) -> int:
    return sum(rows.values_list("requests", flat=True))


def _is_worse(drift: dict[str, Any], accepted: dict[str, Any]) -> bool:
    """Whether it has a new cause, or over twice the accepted markup: after 15% was accepted, more than 30%.

    The ratio moves with the mix of traffic, so a smaller rise means nothing.
    """
    if drift["cause"] not in accepted["causes"]:
        return True
    markup = drift["ratio"] - 1
    accepted_markup = accepted["ratio"] - 1
    return markup > max(2 * accepted_markup, MIN_SHARE)


def _by_provider_and_day(rows: QuerySet[DailyRollup]) -> dict[str, dict[date, BilledDay]]:
    found: dict[str, dict[date, BilledDay]] = defaultdict(lambda: defaultdict(BilledDay))
    billed = grouped(rows.exclude(cause__in=_NO_COMPARISON), "provider", "day", "model", "cause")
    for (provider, day, model, cause), totals in billed.items():
        if cause in _AS_AGREED:
            found[provider][day].agreeing.append(totals)
        else:
            found[provider][day].mismatches.append(Mismatch(model, cause, totals))
    return found


def _recheck(check: Check, alert: Alert) -> Problem | Resolved:
    """It is over when a reprice removes the gap, or when the same models are billed correctly for a whole day."""
    provider = alert.subject
    rows = check.days_since(local(alert.since).date()).filter(provider=provider)
    days = _by_provider_and_day(rows)[provider]
    # Half the tolerance, so that a gap near the limit does not flap.
    last_day = max((day for day, billed in days.items() if billed.gap > billed.tolerance / 2), default=None)
    if last_day is None:
        return Resolved(alert, Alert.Resolution.RECOVERED)
    if last_day < check.today - DAY:
        models = {mismatch.model for mismatch in days[last_day].mismatches}
        if _count_requests(rows.filter(day__gt=last_day, cause__in=_AS_AGREED, model__in=models)) >= MIN_REQUESTS:
            return Resolved(alert, Alert.Resolution.RECOVERED)
    if last_day < check.today - DAY * IDLE_DAYS:
        return Resolved(alert, Alert.Resolution.IDLE)
    return _problem(provider, {day: billed for day, billed in days.items() if billed.mismatches})


def _problem(provider: str, days: dict[date, BilledDay]) -> Problem:
    mismatches = [mismatch for billed in days.values() for mismatch in billed.mismatches]
    gap_by_cause = Counter[str]()
    for mismatch in mismatches:
        gap_by_cause[mismatch.cause] += mismatch.gap
    main_cause = max(gap_by_cause, key=lambda cause: gap_by_cause[cause])
    models = sorted({mismatch.model for mismatch in mismatches})
    totals = combined(mismatch.totals for mismatch in mismatches)
    overcharge = totals.billed - totals.cost
    first_day = min(days)
    return Problem(
        subject=provider,
        details=BillingDrift(
            provider=provider,
            first_day=first_day,
            requests=totals.requests,
            models=models[:MAX_LISTED],
            more_models=len(models[MAX_LISTED:]),
            billed=totals.billed,
            computed=totals.cost,
            overcharge=overcharge,
            cause=main_cause,
        ),
        cost=overcharge,
        evidence={"provider": provider, "flag": "billed_differs", "since": first_day.isoformat()},
        since=midnight(first_day),
        detector_state={"ratio": days[max(days)].ratio, "cause": main_cause, "causes": sorted(gap_by_cause)},
    )

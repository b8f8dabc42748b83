"""A model is in use that no price list knows."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from django.db.models import F, QuerySet
from msgspec import json

from dashboard.alerts.check import HOURS_PER_DAY, IDLE_DAYS, RECENT_HOURS, Check, Problem, Resolved, Results
from dashboard.alerts.details import UnpricedModel
from dashboard.alerts.survey import Survey, projects_of
from dashboard.models import Alert
from dashboard.periods import DAY, local, midnight
from dashboard.queries.totals import combined, grouped
from ingest.calls import flags
from ingest.models import DailyRollup
from ingest.models.measures import Totals

MIN_REQUESTS = 5  # this or MIN_TOKENS is enough
MIN_TOKENS = 100_000
MAX_ALERTS_PER_DAY = 10  # an app that makes up model names must not flood anyone's inbox


def projects_to_check(survey: Survey) -> Iterable[int]:
    return projects_of(survey.last_hours(RECENT_HOURS).filter(unpriced_requests__gt=0))


def detect(check: Check) -> Results:
    for alert in check.open_alerts.values():
        yield _recheck(check, alert)
    yield from _new_problems(check)


def _new_problems(check: Check) -> list[Problem]:
    """The models with the most unpriced tokens come first."""
    recent = check.hours_since(check.hour - RECENT_HOURS).filter(unpriced_requests__gt=0)
    in_use = set(recent.values_list("provider", "model"))
    if not in_use:
        return []
    reported = set(check.alerts().exclude(resolution=Alert.Resolution.RECOVERED).values_list("subject", flat=True))
    days_by_model: dict[tuple[str, str], dict[date, Totals]] = defaultdict(dict)
    rows = _unpriced(check.days_since(check.today - DAY))
    for (provider, model, day), totals in grouped(rows, "provider", "model", "day").items():
        if (provider, model) in in_use and _subject(provider, model) not in reported:
            days_by_model[provider, model][day] = totals

    sums = {key: combined(days.values()) for key, days in days_by_model.items()}
    large = [key for key, totals in sums.items() if totals.requests >= MIN_REQUESTS or totals.total >= MIN_TOKENS]
    large.sort(key=lambda key: -sums[key].total)
    already_fired = check.alerts().filter(fired_at__gt=check.hours_ago_us(HOURS_PER_DAY)).count()
    allowed = max(MAX_ALERTS_PER_DAY - already_fired, 0)
    return [_problem(*key, days_by_model[key]) for key in large[:allowed]]


def _subject(provider: str, model: str) -> str:
    return json.encode([provider, model]).decode()


def _unpriced(days: QuerySet[DailyRollup]) -> QuerySet[DailyRollup]:
    return days.alias(found=F("flags").bitand(flags.UNPRICED)).filter(found__gt=0)


def _recheck(check: Check, alert: Alert) -> Problem | Resolved:
    """It is over after a reprice, or once the model's requests have been priced for a whole day."""
    provider, model = json.decode(alert.subject)
    rows = check.days_since(local(alert.since).date()).filter(provider=provider, model=model)
    days = grouped(_unpriced(rows), "day")
    if not days:
        return Resolved(alert, Alert.Resolution.RECOVERED)
    last_day = max(days)
    if last_day < check.today - DAY and rows.filter(day__gt=last_day, cost__gt=0).exists():
        return Resolved(alert, Alert.Resolution.RECOVERED)
    if last_day < check.today - DAY * IDLE_DAYS:
        return Resolved(alert, Alert.Resolution.IDLE)
    return _problem(provider, model, days)


def _problem(provider: str, model: str, days: dict[date, Totals]) -> Problem:
    totals = combined(days.values())
    first_day = min(days)
    model_filter = {"model": model} if model else {"without": "model"}
    return Problem(
        subject=_subject(provider, model),
        details=UnpricedModel(
            provider, model, first_day, requests=totals.requests, tokens=totals.total, billed=totals.billed
        ),
        cost=None,
        evidence={"provider": provider, "flag": "unpriced", "since": first_day.isoformat(), **model_filter},
        since=midnight(first_day),
    )

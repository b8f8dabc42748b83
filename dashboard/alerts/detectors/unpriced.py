"""A model is in use that no price list knows."""

from datetime import date
from typing import Any

from django.db.models import F, QuerySet
from msgspec import json

from dashboard.alerts.watch import DAY_HOURS, FRESH_HOURS, IDLE_DAYS, Ending, Finding, Findings, Watch
from dashboard.formatting import usd
from dashboard.models import Alert
from dashboard.periods import DAY, day_and_month, local, midnight
from dashboard.queries.totals import combined, grouped
from ingest.calls import flags
from ingest.ledger.measures import Totals
from ingest.ledger.rollups import HOUR
from ingest.models import DailyRollup

MIN_REQUESTS, MIN_TOKENS = 5, 100_000  # either is enough
MAX_PER_DAY = 10  # an app that makes up model names must not flood anyone's inbox


def detect(watch: Watch) -> Findings:
    for alert in watch.open.values():
        yield _follow(watch, alert)
    fresh = watch.hours(watch.hour - FRESH_HOURS).filter(unpriced_requests__gt=0)
    if not (in_use := set(fresh.values_list("provider", "model"))):
        return
    known = set(watch.alerts().exclude(resolution=Alert.Resolution.RECOVERED).values_list("subject", flat=True))
    days: dict[tuple[str, str], dict[date, Totals]] = {key: {} for key in in_use if _subject(*key) not in known}
    for (provider, model, day), totals in _unpriced(watch.days(watch.today - DAY), "provider", "model", "day").items():
        days.get((provider, model), {})[day] = totals
    sums = sorted(((combined(own.values()), key) for key, own in days.items()), key=lambda pair: -pair[0].total)
    new = [key for totals, key in sums if totals.requests >= MIN_REQUESTS or totals.total >= MIN_TOKENS]
    room = MAX_PER_DAY - watch.alerts().filter(fired_at__gt=watch.now - DAY_HOURS * HOUR).count()
    for key in new[: max(room, 0)]:
        yield _finding(*key, days[key])


def _subject(provider: str, model: str) -> str:
    return json.encode([provider, model]).decode()


def _unpriced(days: QuerySet[DailyRollup], *fields: str) -> dict[Any, Totals]:
    return grouped(days.alias(found=F("flags").bitand(flags.UNPRICED)).filter(found__gt=0), *fields)


def _follow(watch: Watch, alert: Alert) -> Finding | Ending:
    provider, model = json.decode(alert.subject)
    rows = watch.days(local(alert.since).date()).filter(provider=provider, model=model)
    days = _unpriced(rows, "day")
    if not days or (max(days) < watch.today - DAY and rows.filter(day__gt=max(days), cost__gt=0).exists()):
        return Ending(alert, Alert.Resolution.RECOVERED)
    if max(days) < watch.today - DAY * IDLE_DAYS:
        return Ending(alert, Alert.Resolution.IDLE)
    return _finding(provider, model, days)


def _finding(provider: str, model: str, days: dict[date, Totals]) -> Finding:
    totals, first = combined(days.values()), min(days)
    costing = (
        f"{provider} billed {usd(totals.billed)}, which cannot be checked."
        if totals.billed
        else "Their cost is left out of every total and budget, until you add a price and reprice."
    )
    return Finding(
        subject=_subject(provider, model),
        title=f"No price for {model or 'requests that name no model'} at {provider}",
        change=f"Since {day_and_month(first)}, {totals.total:,} tokens in {totals.requests:,} "
        f"request{'s' * (totals.requests != 1)} could not be priced.",
        costing=costing,
        cost=None,
        evidence={"provider": provider, "flag": "unpriced", "since": first.isoformat()}
        | ({"model": model} if model else {"without": "model"}),
        since=midnight(first),
    )

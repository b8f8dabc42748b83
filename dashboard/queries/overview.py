"""A period at a glance."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.periods import Period
from dashboard.queries import cache, months, requests, rollups
from dashboard.queries.selection import Selection
from dashboard.queries.totals import combined, days_in, grouped, regrouped, total
from dashboard.receipt import Receipt
from ingest.calls import flags
from ingest.models.measures import Totals

MAX_CONCERNS = 8
_SAMPLE = 50  # requests that are searched for the names of unread fields


class Concern(NamedTuple):
    """Something that needs attention, with the Logs filters that show it."""

    kind: str  # unpriced, unread, cache or billing
    title: str
    provider: str
    model: str
    requests: int
    money: int | None  # what it is costing, where that is known
    filters: dict[str, str]
    up_to: bool = False  # the money is an upper bound
    fields: tuple[str, ...] = ()  # of the usage, that were not read


@dataclass
class Overview:
    period: Period
    totals: Totals
    previous: Totals
    days: dict[date, Totals]
    spend: dict[tuple[date, str], int]  # by day and model
    month_to_date: int
    projected: int
    concerns: list[Concern]


def overview(projects: tuple[int, ...], period: Period) -> Overview:
    cells = grouped(days_in(projects, period), "day", "model")
    days, spend = regrouped(cells, lambda key: key[0]), {key: totals.spend for key, totals in cells.items()}
    previous = total(days_in(projects, period.previous))
    return Overview(
        period,
        combined(days.values()),
        previous,
        days,
        spend,
        *_month_to_date_and_projection(projects),
        _concerns(projects, period),
    )


def _month_to_date_and_projection(projects: tuple[int, ...]) -> tuple[int, int]:
    """This month so far, and at its end at the pace of the last week."""
    month, week = Period.this_month(), Period.ending(timezone.localdate(), 8)
    days = grouped(days_in(projects, Period(min(month.first, week.first), month.last)), "day")
    spent = sum(totals.spend for day, totals in days.items() if day >= month.first)
    recent = {day: totals.spend for day, totals in days.items() if week.first <= day <= week.last}
    return spent, months.projection(spent, sum(recent.values()), min(recent, default=week.first))


def _concerns(projects: tuple[int, ...], period: Period) -> list[Concern]:
    """Unknown costs come first, since they may be the largest, and then the rest by money."""
    selection = Selection(projects, period.start, period.end)
    unknown = _unknown_costs(selection)
    unknown.sort(key=lambda concern: -concern.requests)
    costly = _billing_gaps(selection) + _cache_problems(projects, period)
    costly.sort(key=lambda concern: (-(concern.money or 0), -concern.requests))
    unread = _unread_usage(selection)
    shown = [*unknown[:3], *unread[:2], *costly, *unknown[3:], *unread[2:]][:MAX_CONCERNS]
    return [_with_fields(concern, selection) if concern.kind == "unread" else concern for concern in shown]


def _flagged(selection: Selection, flag: str) -> dict[tuple[str, str], Totals]:
    return grouped(rollups.days(replace(selection, flags=flags.BITS[flag])), "provider", "model")


def _unknown_costs(selection: Selection) -> list[Concern]:
    titles = {"unpriced": _("No price for this model"), "no_usage": _("Requests arrive with no usage")}
    return [
        Concern("unpriced", title, provider, model, totals.requests, None, {"flag": flag})
        for flag, title in titles.items()
        for (provider, model), totals in _flagged(selection, flag).items()
    ]


def _unread_usage(selection: Selection) -> list[Concern]:
    title, filters = _("Usage has counts that are not read"), {"flag": "unread_usage"}
    concerns = [
        Concern("unread", title, provider, model, totals.requests, None, filters)
        for (provider, model), totals in _flagged(selection, "unread_usage").items()
    ]
    return sorted(concerns, key=lambda concern: -concern.requests)


def _with_fields(concern: Concern, selection: Selection) -> Concern:
    chosen = selection.where("provider", concern.provider or None).where("model", concern.model or None)
    newest = requests.page(replace(chosen, flags=flags.UNREAD_USAGE), _SAMPLE).entries
    names = Counter(name for entry in newest for name in Receipt(entry).unread)
    return concern._replace(fields=tuple(name for name, _count in names.most_common()))


def _billing_gaps(selection: Selection) -> list[Concern]:
    concerns = []
    for (provider, model), totals in _flagged(selection, "billed_differs").items():
        gap = totals.billed - totals.cost
        if gap:
            title = _("Billed more than computed") if gap > 0 else _("Billed less than computed")
            filters = {"flag": "billed_differs"}
            concerns.append(Concern("billing", title, provider, model, totals.requests, abs(gap), filters))
    return concerns


def _cache_problems(projects: tuple[int, ...], period: Period) -> list[Concern]:
    """Billing has a concern of its own for a discount that was not given."""
    return [
        Concern(
            "cache",
            str(found.problem.title),
            model.provider,
            model.model,
            found.requests,
            found.money,
            found.filters,
            found.up_to,
        )
        for model in cache.by_model(Selection.of(projects, period))
        for found in model.diagnoses
        if not found.problem.normal and found.code != "billed_as_uncached"
    ]

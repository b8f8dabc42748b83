"""A period at a glance."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from dashboard.periods import DAY, Period
from dashboard.queries import cache, months, requests
from dashboard.queries.aggregate import aggregate, every_group
from dashboard.queries.earlier import period_before
from dashboard.queries.rollups import Pruned
from dashboard.queries.selection import Selection
from dashboard.queries.spikes import HISTORY_DAYS, Spike, spikes
from dashboard.queries.totals import regrouped
from dashboard.receipt import Receipt
from ingest.calls import flags
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot

MAX_CONCERNS = 8  # besides spikes
_MOST_SPIKES = 2
_SAMPLE = 50  # requests that are searched for the names of unread fields


class Concern(NamedTuple):
    """Something that needs attention, with the Logs filters that show it."""

    kind: str  # spike, unpriced, unread, cache or billing
    title: str
    provider: str
    model: str
    requests: int
    money: int | None  # what it is costing, where that is known
    filters: dict[str, str]
    up_to: bool = False  # the money is an upper bound
    fields: tuple[str, ...] = ()  # of the usage, that were not read
    base: Period | None = None  # the days that a spike is explained against


@dataclass
class Overview:
    period: Period
    totals: Totals
    earlier: Selection
    previous: Totals  # of `earlier`
    days: dict[date, Totals]
    spend: dict[tuple[date, str], int]  # by day and model
    month_to_date: int
    projected: int
    concerns: list[Concern]
    pruned: Pruned | None  # requests that the period's figures leave out
    pruned_earlier: Pruned | None  # and those that `previous` does


class _Cell(NamedTuple):
    day: date
    provider: str
    model: str
    flags: int


def overview(selection: Selection) -> Overview:
    """The selection has both its bounds. Its filters also hold for the period before, and for this month."""
    period, earlier = Period(*selection.dates), period_before(selection)
    with snapshot():
        found = aggregate(selection, _Cell._fields, sort=None)
        cells = {}
        for group in found.groups:
            day, provider, model, bits = group.key
            cells[_Cell(day, provider or "", model or "", bits)] = group.totals
        previous, daily = aggregate(earlier), _daily_spend(selection, period)
        concerns = _concerns(selection, cells, spikes(daily, period))
    by_model = regrouped(cells, lambda cell: (cell.day, cell.model))
    return Overview(
        period,
        found.totals,
        earlier,
        previous.totals,
        regrouped(by_model, lambda key: key[0]),
        {key: totals.spend for key, totals in by_model.items()},
        *_month_to_date_and_projection(daily),
        concerns,
        found.pruned,
        previous.pruned,
    )


def _daily_spend(selection: Selection, period: Period) -> dict[date, int]:
    """For the period, this month, and the days before each that they are judged by."""
    month = Period.this_month()
    days = Period(min(period.first, month.first) - HISTORY_DAYS * DAY, max(period.last, month.last))
    groups = every_group(replace(selection, since=days.start, until=days.end), ["day"], figures=["spend"], sort=None)
    return {group.key[0]: group.figures["spend"] for group in groups}


def _month_to_date_and_projection(daily: dict[date, int]) -> tuple[int, int]:
    """This month so far, and at its end at the pace of the last week."""
    month, week = Period.this_month(), Period.ending(timezone.localdate(), 8)
    spent = sum(spend for day, spend in daily.items() if month.first <= day <= month.last)
    recent = {day: spend for day, spend in daily.items() if week.first <= day <= week.last}
    return spent, months.projection(spent, sum(recent.values()), min(recent, default=week.first))


def _concerns(selection: Selection, cells: dict[_Cell, Totals], all_spikes: list[Spike]) -> list[Concern]:
    """The latest spikes come first, then unknown costs, since they may be the largest, and then the rest by money."""
    latest = [_spike(spike, cells) for spike in all_spikes[:_MOST_SPIKES]]
    unknown = _unknown_costs(cells)
    unknown.sort(key=lambda concern: -concern.requests)
    costly = _billing_gaps(cells) + _cache_problems(selection)
    costly.sort(key=lambda concern: (-(concern.money or 0), -concern.requests))
    unread = _unread_usage(cells)
    shown = [*latest, *[*unknown[:3], *unread[:2], *costly, *unknown[3:], *unread[2:]][:MAX_CONCERNS]]
    return [_with_fields(concern, selection) if concern.kind == "unread" else concern for concern in shown]


def _spike(spike: Spike, cells: dict[_Cell, Totals]) -> Concern:
    first, last = spike.days
    title = _("Spend jumped on {day}").format(day=date_format(first, "l j M"))
    if first != last:
        title = _("Spend jumped during {days}").format(days=spike.days)
    requests = sum(totals.requests for cell, totals in cells.items() if first <= cell.day <= last)
    filters = {"since": first.isoformat(), "until": last.isoformat()}
    return Concern("spike", title, "", "", requests, spike.excess, filters, base=spike.base)


def _flagged(cells: dict[_Cell, Totals], flag: str) -> dict[tuple[str, str], Totals]:
    flagged = {cell: totals for cell, totals in cells.items() if cell.flags & flags.BITS[flag]}
    return regrouped(flagged, lambda cell: (cell.provider, cell.model))


def _unknown_costs(cells: dict[_Cell, Totals]) -> list[Concern]:
    titles = {"unpriced": _("No price for this model"), "no_usage": _("Requests arrive with no usage")}
    return [
        Concern("unpriced", title, provider, model, totals.requests, None, {"flag": flag})
        for flag, title in titles.items()
        for (provider, model), totals in _flagged(cells, flag).items()
    ]


def _unread_usage(cells: dict[_Cell, Totals]) -> list[Concern]:
    title, filters = _("Usage has counts that are not read"), {"flag": "unread_usage"}
    concerns = [
        Concern("unread", title, provider, model, totals.requests, None, filters)
        for (provider, model), totals in _flagged(cells, "unread_usage").items()
    ]
    return sorted(concerns, key=lambda concern: -concern.requests)


def _with_fields(concern: Concern, selection: Selection) -> Concern:
    chosen = selection.where("provider", concern.provider or None).where("model", concern.model or None)
    newest = requests.page(replace(chosen, flags=flags.UNREAD_USAGE), _SAMPLE).entries
    names = Counter(name for entry in newest for name in Receipt(entry).unread)
    return concern._replace(fields=tuple(name for name, _count in names.most_common()))


def _billing_gaps(cells: dict[_Cell, Totals]) -> list[Concern]:
    concerns = []
    for (provider, model), totals in _flagged(cells, "billed_differs").items():
        gap = totals.billed - totals.cost
        if gap:
            title = _("Billed more than computed") if gap > 0 else _("Billed less than computed")
            filters = {"flag": "billed_differs"}
            concerns.append(Concern("billing", title, provider, model, totals.requests, abs(gap), filters))
    return concerns


def _cache_problems(selection: Selection) -> list[Concern]:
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
        for model in cache.by_model(selection)
        for found in model.diagnoses
        if not found.problem.normal and found.code != "billed_as_uncached"
    ]

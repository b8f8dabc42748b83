"""A period at a glance."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from django.utils.formats import date_format
from django.utils.translation import gettext as _

from dashboard.periods import DAY, Period, midnight
from dashboard.queries import cache, requests, rollups
from dashboard.queries.aggregate import aggregate, every_group, totals_by
from dashboard.queries.cache_traffic import DailySum, Names, daily_sums
from dashboard.queries.earlier import bounds, period_before
from dashboard.queries.forecast import Forecast, forecast_of
from dashboard.queries.future import so_far
from dashboard.queries.leading_models import Leading, leading_models
from dashboard.queries.rollups import Pruned
from dashboard.queries.selection import Selection
from dashboard.queries.spikes import HISTORY_DAYS, Spike, spikes
from dashboard.queries.totals import combined, regrouped
from dashboard.receipt import Receipt
from ingest.calls import flags
from ingest.columns.stores import Unavailable
from ingest.models.measures import Totals, add
from ingest.runtime.sql import snapshot

MAX_CONCERNS = 8  # besides spikes
_MOST_SPIKES = 2
_CONCERNING = flags.COST_UNKNOWN | flags.UNREAD_USAGE | flags.BILLED_DIFFERS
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
    past: Selection  # what `totals` and `days` are of: the period's requests, less any future ones
    totals: Totals
    earlier: Selection
    previous: Totals  # of `earlier`
    days: dict[date, Totals]
    spend: dict[tuple[date, str], int]  # by day and model
    leading: Leading | None  # if there are too many models, `spend` and the cache's concerns have only these
    forecast: Forecast  # of this month
    concerns: list[Concern]
    has_all_concerns: bool  # which it has not while ClickHouse is away
    pruned: Pruned | None  # requests that the period's figures leave out
    pruned_earlier: Pruned | None  # and those that `previous` does


class _Flagged(NamedTuple):
    provider: str
    model: str
    flags: int


_Sums = dict[Names, list[DailySum]]


def overview(selection: Selection) -> Overview:
    """The selection has both its bounds. Its filters also hold for the period before, and for this month."""
    period, earlier = Period(*selection.dates), period_before(selection)
    with snapshot():
        past = so_far(selection)
        leading = leading_models(past)
        diagnosed = leading.selection if leading else past
        sums = daily_sums(diagnosed)  # for the cache's diagnoses; if they have every model, they give the days too
        by_model = _by_day_and_model(sums)
        days = totals_by(past, "day") if leading else regrouped(by_model, lambda key: key[0])
        previous, daily = aggregate(earlier), _daily_spend(selection, days)
        latest_spikes = [_spike(spike, days) for spike in spikes(daily, period)[:_MOST_SPIKES]]
        try:
            concerns, has_all_concerns = latest_spikes + _concerns(past, diagnosed, sums), True
        except Unavailable:
            concerns, has_all_concerns = latest_spikes, False
        forecast = forecast_of(selection)
        pruned = None if rollups.can_filter(selection) else rollups.pruned_among(selection)
    return Overview(
        period,
        past,
        combined(days.values()),
        earlier,
        previous.totals,
        days,
        {key: totals.spend for key, totals in by_model.items()},
        leading,
        forecast,
        concerns,
        has_all_concerns,
        pruned,
        previous.pruned,
    )


def spend_of_every_model(found: Overview) -> dict[tuple[date, str], int]:
    if not found.leading:
        return found.spend
    groups = every_group(found.past, ["day", "model"], figures=["spend"], sort=None)
    return {(group.key[0], group.key[1] or ""): group.figures["spend"] for group in groups}


def _by_day_and_model(sums: _Sums) -> dict[tuple[date, str], Totals]:
    parts = defaultdict(list)
    for (_provider, model), rows in sums.items():
        for row in rows:
            parts[row.day, model].append(row.amounts)
    return {key: Totals._make(add(amounts)) for key, amounts in parts.items()}


def _daily_spend(selection: Selection, known: dict[date, Totals]) -> dict[date, int]:
    """For the period, and the days before it that it is judged by."""
    spend = Counter({day: totals.spend for day, totals in known.items()})
    since, _until = bounds(selection)
    before = replace(selection, since=midnight(selection.dates[0] - HISTORY_DAYS * DAY), until=since)
    for group in every_group(before, ["day"], figures=["spend"], sort=None):
        spend[group.key[0]] += group.figures["spend"]
    return spend


def _concerns(selection: Selection, diagnosed: Selection, sums: _Sums) -> list[Concern]:
    """Unknown costs come first, since they may be the largest, and then the rest by money."""
    cells = _by_flags(selection)
    unknown = _unknown_costs(cells)
    unknown.sort(key=lambda concern: -concern.requests)
    costly = _billing_gaps(cells) + _cache_problems(diagnosed, sums)
    costly.sort(key=lambda concern: (-(concern.money or 0), -concern.requests))
    unread = _unread_usage(cells)
    shown = [*unknown[:3], *unread[:2], *costly, *unknown[3:], *unread[2:]][:MAX_CONCERNS]
    return [_with_fields(concern, selection) if concern.kind == "unread" else concern for concern in shown]


def _spike(spike: Spike, days: dict[date, Totals]) -> Concern:
    first, last = spike.days
    title = _("Spend jumped on {day}").format(day=date_format(first, "WEEKDAY_MONTH_DAY_FORMAT"))
    if first != last:
        title = _("Spend jumped during {days}").format(days=spike.days)
    requests = sum(totals.requests for day, totals in days.items() if first <= day <= last)
    filters = {"since": first.isoformat(), "until": last.isoformat()}
    return Concern("spike", title, "", "", requests, spike.excess, filters, base=spike.base)


def _by_flags(selection: Selection) -> dict[_Flagged, Totals]:
    """Only the requests, cost and charges of those that have a flag worth a concern."""
    flagged = replace(selection, flags=selection.flags or _CONCERNING)
    cells = {}
    for group in every_group(flagged, _Flagged._fields, figures=["cost", "billed"], sort=None):
        provider, model, bits = group.key
        cells[_Flagged(provider or "", model or "", bits)] = Totals(**group.figures)
    return cells


def _flagged(cells: dict[_Flagged, Totals], flag: str) -> dict[tuple[str, str], Totals]:
    flagged = {cell: totals for cell, totals in cells.items() if cell.flags & flags.BITS[flag]}
    return regrouped(flagged, lambda cell: (cell.provider, cell.model))


def _unknown_costs(cells: dict[_Flagged, Totals]) -> list[Concern]:
    return [
        Concern("unpriced", _why_unknown(flag, model), provider, model, totals.requests, None, {"flag": flag})
        for flag in ("unpriced", "no_usage")
        for (provider, model), totals in _flagged(cells, flag).items()
    ]


def _why_unknown(flag: str, model: str) -> str:
    if flag == "no_usage":
        return _("Requests arrive with no usage")
    return _("No price for this model") if model else _("Requests name no model")


def _unread_usage(cells: dict[_Flagged, Totals]) -> list[Concern]:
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


def _billing_gaps(cells: dict[_Flagged, Totals]) -> list[Concern]:
    concerns = []
    for (provider, model), totals in _flagged(cells, "billed_differs").items():
        gap = totals.billed - totals.cost
        if gap:
            title = _("Billed more than computed") if gap > 0 else _("Billed less than computed")
            filters = {"flag": "billed_differs"}
            concerns.append(Concern("billing", title, provider, model, totals.requests, abs(gap), filters))
    return concerns


def _cache_problems(selection: Selection, sums: _Sums) -> list[Concern]:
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
        for model in cache.by_model(selection, sums)
        for found in model.diagnoses
        if not found.problem.normal and found.code != "billed_as_uncached"
    ]

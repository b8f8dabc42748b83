"""Why spend changed, with a link from each figure to its requests."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from dashboard import currency, formatting
from dashboard import explain_wording as wording
from dashboard.access import chosen_ids
from dashboard.explain_filters import ExplainFilters, newest_values
from dashboard.filter_fields import time_text
from dashboard.filters import PERIOD, Query
from dashboard.periods import local
from dashboard.queries import names
from dashboard.queries.earlier import as_far_as, bounds, days_before, length_us, period_before
from dashboard.queries.explain.comparison import Slice
from dashboard.queries.explain.explanation import Difference, Explanation, Per, explain
from dashboard.queries.selection import Selection
from ingest.models.measures import Totals
from pricing.money import TICKS_PER_USD
from pricing.times import DAY_US, HOUR_US

_COMPARING = ("base_since", "base_until", "compare", "value", "base_value", "per")
_CENT = TICKS_PER_USD // 100
_EFFECT_SORTS = {"volume": "recent", "size": "input", "model_mix": "spend", "cache": "lost", "price": "spend"}


class SideColumn(NamedTuple):
    """One side of some requests, with their Logs filters."""

    name: str
    totals: Totals
    query: Query
    spend: str  # in total, per day or per request, as the change is
    prompt: int | None  # tokens, on average
    answer: int | None


class EffectRow(NamedTuple):
    label: str
    amount: str
    bar: dict[str, int]
    query: Query


class DriverRow(NamedTuple):
    name: str
    sides: list[SideColumn]
    change: str
    mainly: str
    query: Query  # explains this slice alone


class Report:
    """What the page shows of an explanation."""

    def __init__(self, filters: ExplainFilters, explanation: Explanation, whole: Difference) -> None:
        self.filters, self.explanation, self.whole = filters, explanation, whole
        self.sides = self._sides(whole, {})
        self.change = self._signed(whole.change)

    def effects(self) -> Iterator[EffectRow]:
        amounts = self._rounded_effects()
        below, above = -min([0, *amounts.values()]), max([0, *amounts.values()])
        if self.explanation.per is Per.REQUEST:
            amounts.pop("volume", None)
        for name, ticks in amounts.items():
            fall, rise = max(-ticks, 0), max(ticks, 0)
            bar = {"gap": below - fall, "fall": fall, "rise": rise, "gap end": above - rise}
            order = {"sort": [_EFFECT_SORTS[name]]}
            query = self.sides[1].query | order
            if name == "model_mix" and self.whole.switch:
                provider, model = self.whole.switch.new
                query = self._sides(self.whole, {"provider": provider, "model": model})[1].query | order
            yield EffectRow(wording.effect_name(name, self.explanation.per), self._signed(ticks), bar, query)

    def drivers(self) -> Iterator[DriverRow]:
        comparing = {name: self.filters.data.getlist(name) for name in _COMPARING if self.filters.data.get(name)}
        if dimension := self.explanation.comparison.dimension:
            comparing |= {"base_value": self.sides[0].query[dimension], "value": self.sides[1].query[dimension]}
        per = self.explanation.per
        for driver in self.explanation.drivers:
            mainly = formatting.listed(
                wording.effect_name(name, per) for name in wording.main_effects(driver.difference)
            )
            yield DriverRow(
                wording.slice_name(driver.slice),
                self._sides(driver.difference, driver.slice),
                self._signed(driver.difference.change),
                _("Moved to or from another value") if driver.replaces else mainly,
                self.filters.narrowed(wording.named(driver.slice)) | comparing,
            )

    def _sides(self, difference: Difference, part: Slice) -> list[SideColumn]:
        comparison, weights = self.explanation.comparison, self.explanation.weights
        shared = self.filters.narrowed(wording.named(part))
        sides = []
        now_name, base_name = wording.side_names(comparison)
        for name, selection, side, weight in (
            (base_name, comparison.base, difference.base, weights.base),
            (now_name, comparison.now, difference.now, weights.now),
        ):
            query = {key: values for key, values in shared.items() if key not in PERIOD}
            query |= _times(*bounds(selection))
            if comparison.dimension:
                query[comparison.dimension] = list(selection.only[comparison.dimension])
            spend = wording.amount(round(side.totals.spend * weight), self.explanation.per)
            if side.is_unpriced:
                spend = _("unpriced")
            prompt, answer = (_whole_number(side.average(tokens)) for tokens in ("input", "output"))
            sides.append(SideColumn(name, side.totals, query, spend, prompt, answer))
        return sides

    def _rounded_effects(self) -> dict[str, int]:
        """The largest takes what rounding leaves over, so that the column adds up as it is shown."""
        if not self.whole.effects:
            return {}
        amounts = {name: self._rounded(ticks) for name, ticks in self.whole.effects._asdict().items()}
        largest = max(amounts, key=lambda name: abs(amounts[name]))
        amounts[largest] += self._rounded(self.whole.change) - sum(amounts.values())
        return amounts

    def _rounded(self, ticks: int) -> int:
        """To the last digit that is shown of the largest effect."""
        largest = max(map(abs, [self.whole.change, *(self.whole.effects or ())]))
        step = _CENT // 100 if self.explanation.per is Per.REQUEST else _CENT
        if largest < 10 * step:  # a small amount is shown to three significant digits
            step = 10 ** max(len(str(largest)) - 3, 0)
        if currency.shown().is_converted and abs(ticks) >= step / 2:
            return ticks
        return (ticks + step // 2) // step * step

    def _signed(self, ticks: int) -> str:
        ticks = self._rounded(ticks)
        return ("+" if ticks > 0 else "") + wording.amount(ticks, self.explanation.per)


def explain_page(request: HttpRequest) -> HttpResponse:
    filters = ExplainFilters(request.GET)
    if not filters.is_valid():
        return render(request, "explain.html", {"filters": filters}, status=400)
    comparison = filters.comparison(chosen_ids(request))
    found = explain(comparison, filters.chosen_per)
    now_name, base_name = wording.side_names(comparison)
    report = Report(filters, found, found.whole) if found.whole else None
    in_period = filters.selection(chosen_ids(request))
    context = {
        "filters": filters,
        "query": filters.narrowed({}),
        "explanation": found,
        "sentence": wording.sentence(found),
        "now_name": now_name,
        "period_name": wording.period_name(in_period),
        "base_name": base_name,
        "report": report,
        "unpriced": [side for side in report.sides if side.totals.unpriced_requests] if report else [],
        "tag_names": names.tag_names_around(in_period),
    }
    if comparison.dimension:
        value, base_value = comparison.values
        context |= {"values": newest_values(in_period, comparison.dimension), "value": value, "base_value": base_value}
    else:
        context |= _period_controls(comparison.now, comparison.base, found.per)
    return render(request, "explain.html", context)


def _period_controls(now: Selection, base: Selection, per: Per) -> dict[str, Any]:
    choices = {_("The period before"): period_before(now)}
    if length_us(now) < 6 * DAY_US:
        choices[_("A week before")] = days_before(now, 7)
    bases = []
    for label, whole in choices.items():
        choice = as_far_as(now, whole)
        bases.append({"label": label, "query": _times(*bounds(choice), "base_"), "is_current": choice == base})
    since, until = bounds(base)
    if base.whole_days:
        inputs = {"type": "date", "since": time_text(since), "until": time_text(until, is_end=True)}
    else:
        inputs = {"type": "datetime-local", "since": _minute(since), "until": _minute(until)}
    is_uneven = per is Per.TOTAL and abs(length_us(now) - length_us(base)) > HOUR_US
    lengths = [formatting.duration(length_us(side)) for side in (now, base)]
    return {"bases": bases, "base_inputs": inputs, "uneven_lengths": lengths if is_uneven else None}


def _whole_number(average: float | None) -> int | None:
    return None if average is None else round(average)


def _minute(timestamp: int) -> str:
    return f"{local(timestamp):%Y-%m-%dT%H:%M}"


def _times(since: int, until: int, prefix: str = "") -> Query:
    return {f"{prefix}since": [time_text(since)], f"{prefix}until": [time_text(until, is_end=True)]}

from typing import Any

from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard import explain_wording
from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.pruned import Pruned
from dashboard.api.shapes import Totals, instant
from dashboard.explain_filters import ExplainFilters
from dashboard.queries.explain.explanation import Difference, explain
from dashboard.queries.selection import Selection
from pricing.money import usd_text


class Effects(Struct):
    volume: str
    size: str
    model_mix: str
    cache: str
    price: str


class Change(Struct):
    """The effects add up to `change`. Null is what cannot be told."""

    change: str | None = None
    effects: Effects | None = None
    totals: Totals | None = None
    base_totals: Totals | None = None


class Driver(Change, kw_only=True):
    slice: dict[str, str | None]
    stands_out: bool


class Side(Struct):
    since: str
    until: str
    value: str | None


class Explanation(Change, kw_only=True):
    sentence: str
    per: str
    period: Side
    base: Side
    drivers: list[Driver]
    pruned: Pruned | None


class ExplainView(ReadView):
    @documented("get_explain", Explanation, ExplainFilters)
    def get(self, request: Request) -> HttpResponse:
        """Why spend differs between two periods, or between two values of a tag."""
        filters = ExplainFilters(request.GET)
        comparison = filters.comparison(chosen_ids(request))
        found = explain(comparison, filters.chosen_per)
        drivers = [
            Driver(*_change(one.difference), slice=explain_wording.named(one.slice), stands_out=one.stands_out)
            for one in found.drivers
        ]
        return reply(
            Explanation(
                *_change(found.whole),
                sentence=explain_wording.sentence(found),
                per=found.per,
                period=_side(comparison.now, comparison.dimension),
                base=_side(comparison.base, comparison.dimension),
                drivers=drivers,
                pruned=Pruned.of(found.pruned),
            )
        )


def _change(difference: Difference | None) -> list[Any]:
    if not difference:
        return []
    totals = [Totals.of(difference.now.totals), Totals.of(difference.base.totals)]
    if difference.is_unknown:
        return [None, None, *totals]
    effects = difference.effects and Effects(*map(usd_text, difference.effects))
    return [usd_text(difference.change), effects, *totals]


def _side(selection: Selection, dimension: str) -> Side:
    value = next(iter(selection.only.get(dimension, ())), None)
    return Side(instant(selection.since or 0), instant(selection.until or 0), value or None)

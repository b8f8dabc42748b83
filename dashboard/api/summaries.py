"""The Overview page, as JSON."""

from datetime import date

from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.months import Forecast
from dashboard.api.pruned import Pruned
from dashboard.api.shapes import Group, Totals, money
from dashboard.explain_filters import movable_selection
from dashboard.filters import PeriodFilters
from dashboard.queries import overview
from ingest.runtime.sql import snapshot
from pricing.money import usd_text


class Concern(Struct):
    kind: str
    title: str
    provider: str
    model: str
    requests: int
    money: str | None
    filters: dict[str, str]
    up_to: bool


class Spend(Struct):
    day: date
    model: str
    spend: str


class Overview(Struct):
    since: date
    until: date
    totals: Totals
    previous: Totals
    days: list[Group]
    spend_by_model: list[Spend]
    month_to_date: str
    month_projected: str
    month_forecast: Forecast
    needs_attention: list[Concern]
    needs_attention_complete: bool  # false while ClickHouse is unavailable
    undiagnosed_models: int  # that lost and spent too little for `needs_attention` to look at their prompt cache
    pruned: Pruned | None
    previous_pruned: Pruned | None


class OverviewView(ReadView):
    @documented("get_overview", Overview, PeriodFilters)
    def get(self, request: Request) -> HttpResponse:
        """A period against the one before, this month's projection, and what needs attention."""
        selection = movable_selection(PeriodFilters(request.GET), chosen_ids(request))
        with snapshot():
            found = overview.overview(selection)
            spend = overview.spend_of_every_model(found)
        return reply(
            Overview(
                since=found.period.first,
                until=found.period.last,
                totals=Totals.of(found.totals),
                previous=Totals.of(found.previous),
                days=[Group.of(totals, day.isoformat()) for day, totals in sorted(found.days.items())],
                spend_by_model=[Spend(*key, usd_text(ticks)) for key, ticks in sorted(spend.items())],
                month_to_date=usd_text(found.forecast.spent),
                month_projected=usd_text(found.forecast.expected),
                month_forecast=Forecast.of(found.forecast),
                needs_attention=[Concern(*c[:5], money(c.money), c.filters, c.up_to) for c in found.concerns],
                needs_attention_complete=found.has_all_concerns,
                undiagnosed_models=found.leading.left_out if found.leading else 0,
                pruned=Pruned.of(found.pruned),
                previous_pruned=Pruned.of(found.pruned_earlier),
            )
        )

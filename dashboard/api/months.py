from typing import Self

from django import forms
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.pruned import Pruned
from dashboard.api.shapes import Group, Totals, money
from dashboard.month_filters import MonthFilters
from dashboard.params import Offset
from dashboard.periods import Period
from dashboard.queries import forecast, months
from dashboard.queries.figures import TOTALS
from dashboard.queries.future import future_among
from ingest.models import measures
from pricing.money import usd_text

MOST_GROUPS = 10_000
REST_KEY = "(the rest)"
_MEASURES = [name for name in TOTALS if not name.endswith("_saving")]  # which `Totals` does not show


class GroupPaging(Offset):
    limit = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=MOST_GROUPS,
        help_text=f"Groups to a page. With none, those past {MOST_GROUPS:,} are summed under the key `{REST_KEY}`.",
    )


class Forecast(Struct):
    """`low` and `high` hold the month's spend about 8 times in 10. With too little history they are null."""

    spent_so_far: str
    expected: str
    low: str | None
    high: str | None
    history_days: int

    @classmethod
    def of(cls, found: forecast.Forecast) -> Self:
        spent, expected = usd_text(found.spent), usd_text(found.expected)
        return cls(spent, expected, money(found.low), money(found.high), found.history_days)


class Future(Struct):
    """The part of the totals that is dated in the future, and so is not spent so far."""

    requests: int
    spend: str


class Month(Struct):
    """The groups and `rest` add up to `totals`."""

    totals: Totals
    groups: list[Group]
    rest: Totals
    next: str | None
    pruned: Pruned | None
    forecast: Forecast | None  # only for the month in progress
    future: Future | None


class MonthView(ReadView):
    @documented("get_month", Month, MonthFilters, GroupPaging)
    def get(self, request: Request, month: str) -> HttpResponse:
        """A month's statement. The group whose key is null holds requests with no such user or tag."""
        filters, paging = MonthFilters.of(request, month), GroupPaging(request.GET)
        limit, offset = paging.checked()["limit"], paging.count()
        projects = chosen_ids(request)
        selection = filters.selection(projects)
        found = months.statement(selection, filters.month, filters.group_by, limit or MOST_GROUPS, offset, _MEASURES)
        groups = [Group.of(sums, key) for key, sums in found.groups]
        rest, following = found.rest, None
        if limit or offset:
            following = self.next_url(offset=offset + len(groups)) if found.has_more else None
        elif rest.requests:  # a program that does not page may add up the groups, and must get the total
            groups.append(Group.of(rest, REST_KEY))
            rest = measures.Totals()
        is_in_progress, future = filters.month == Period.this_month(), future_among(selection)
        return reply(
            Month(
                totals=Totals.of(found.totals),
                groups=groups,
                rest=Totals.of(rest),
                next=following,
                pruned=Pruned.of(found.pruned),
                forecast=Forecast.of(forecast.forecast_of(filters.of_any_time(projects))) if is_in_progress else None,
                future=Future(future.requests, usd_text(future.spend)) if future else None,
            )
        )

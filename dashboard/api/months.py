from django import forms
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.pruned import Pruned
from dashboard.api.shapes import Group, Totals
from dashboard.month_filters import MonthFilters
from dashboard.params import Offset
from dashboard.queries import months
from ingest.models import measures

MOST_GROUPS = 10_000
REST_KEY = "(the rest)"


class GroupPaging(Offset):
    limit = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=MOST_GROUPS,
        help_text=f"Groups to a page. With none, those past {MOST_GROUPS:,} are summed under the key `{REST_KEY}`.",
    )


class Month(Struct):
    """The groups and `rest` add up to `totals`."""

    totals: Totals
    groups: list[Group]
    rest: Totals
    next: str | None
    pruned: Pruned | None


class MonthView(ReadView):
    @documented("get_month", Month, MonthFilters, GroupPaging)
    def get(self, request: Request, month: str) -> HttpResponse:
        """A month's statement. The group whose key is null holds requests with no such user or tag."""
        filters, paging = MonthFilters.of(request, month), GroupPaging(request.GET)
        limit, offset = paging.checked()["limit"], paging.count()
        selection = filters.selection(chosen_ids(request))
        found = months.statement(selection, filters.month, filters.group_by, limit or MOST_GROUPS, offset)
        groups = [Group.of(sums, key) for key, sums in found.groups]
        rest, following = found.rest, None
        if limit or offset:
            following = self.next_url(offset=offset + len(groups)) if found.has_more else None
        elif rest.requests:  # a program that does not page may add up the groups, and must get the total
            groups.append(Group.of(rest, REST_KEY))
            rest = measures.Totals()
        return reply(Month(Totals.of(found.totals), groups, Totals.of(rest), following, Pruned.of(found.pruned)))

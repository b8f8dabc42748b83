from datetime import date
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from dashboard import currency
from dashboard.access import chosen_ids
from dashboard.filters import Query
from dashboard.month_filters import MonthFilters
from dashboard.params import Offset
from dashboard.periods import DAY, Period
from dashboard.queries import months
from dashboard.queries.names import tag_names
from ingest.runtime.sql import snapshot

GROUPS_A_PAGE = 50
TAGS_AS_TABS = 6
MOST_TAGS_LISTED = 2000
GROUPINGS = {
    "project": _("Project"),
    "provider": _("Provider"),
    "model": _("Model"),
    "user": _("User"),
    "day": _("Day"),
}


def months_page(request: HttpRequest) -> HttpResponse:
    projects = chosen_ids(request)
    active, this_month = months.active_days(projects), Period.this_month()
    latest = active.last if active else this_month.first
    filters = MonthFilters.of(request, request.GET.get("month") or f"{min(latest, this_month.first):%Y-%m}")
    month = filters.month
    currency.use_rate_of(month.last)
    context: dict[str, Any] = {
        "filters": filters,
        "month": month,
        "is_filtered": filters.query.keys() - {"month"},
        "earlier": month.previous if active and active.first < month.first else None,
        "later": Period.month(month.last + DAY) if month.last < max(latest, this_month.first) else None,
    }
    if not filters.is_valid():
        return render(request, "months.html", context, status=400)

    selection, offset = filters.selection(projects), Offset(request.GET).count()
    with snapshot():
        statement = months.statement(selection, month, filters.group_by, GROUPS_A_PAGE, offset)
        tags = tag_names(selection, MOST_TAGS_LISTED)
    context |= {
        "statement": statement,
        "totals": statement.totals,
        "query": filters.narrowed({}),
        "rows": [(key, totals, _group_query(filters, key)) for key, totals in statement.groups],
        "groupings": _tabs(tags, filters.group_by),
        "every_tag": sorted(tags) if len(tags) > TAGS_AS_TABS else [],
        "has_unlisted_tags": len(tags) == MOST_TAGS_LISTED,
        "offset": offset,
        "previous_offset": max(offset - GROUPS_A_PAGE, 0) or None,
        "next_offset": offset + len(statement.groups),
    }
    return render(request, "months.html", context)


def _tabs(tags: list[str], group_by: str) -> dict[str, Any]:
    """The commonest tags have one, and so does the tag in use."""
    names = [f"tag:{name}" for name in tags[:TAGS_AS_TABS]]
    if group_by not in GROUPINGS:
        names.append(group_by)
    return GROUPINGS | {name: _("Tag: {name}").format(name=name.removeprefix("tag:")) for name in names}


def _group_query(filters: MonthFilters, key: str | None) -> Query:
    if key and filters.group_by == "day":
        return filters.narrowed({"day": date.fromisoformat(key)})
    return filters.narrowed({filters.group_by: key})

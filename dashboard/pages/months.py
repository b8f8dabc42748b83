from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import currency
from dashboard.access import chosen_ids, chosen_project_name, shows_demo
from dashboard.explain_wording import period_name
from dashboard.month_filters import MonthFilters
from dashboard.month_report import GROUPS_A_PAGE, Report
from dashboard.month_wording import grouping_name
from dashboard.params import Offset
from dashboard.periods import DAY, Period
from dashboard.queries import months
from dashboard.queries.names import tag_names, tag_names_around
from dashboard.statements.closing import closed_months
from ingest.runtime.sql import snapshot

TAGS_AS_TABS = 6
MOST_TAGS_LISTED = 2000


def months_page(request: HttpRequest) -> HttpResponse:
    projects = chosen_ids(request)
    active, this_month = months.active_days(projects), Period.this_month()
    latest = active.last if active else this_month.first
    filters = MonthFilters.of(request, request.GET.get("month") or f"{min(latest, this_month.first):%Y-%m}")
    month = filters.month
    currency.use_rate_of(month.last)
    project = chosen_project_name(request)
    is_filtered = bool(filters.query.keys() - {"month"})
    context: dict[str, Any] = {
        "filters": filters,
        "month": month,
        "this_month": this_month,
        "closed_months": set() if shows_demo(request) else closed_months(),
        "project_query": f"?{urlencode({'project': project})}" if project else "",
        "is_filtered": is_filtered,
        "earlier": month.previous if active and active.first < month.first else None,
        "later": Period.month(month.last + DAY) if month.last < max(latest, this_month.first) else None,
    }
    if not filters.is_valid():
        return render(request, "months.html", context, status=400)

    offset = Offset(request.GET).count()
    with snapshot():
        report = Report(filters, projects, active, offset)
        rows = report.groups()
        find_tags = tag_names if is_filtered else tag_names_around
        tags = find_tags(report.selection, MOST_TAGS_LISTED)
    context |= {
        "report": report,
        "statement": report.statement,
        "totals": report.statement.totals,
        "query": filters.narrowed({}),
        "rows": rows,
        "groupings": _tabs(tags, filters.group_by),
        "every_tag": sorted(tags) if len(tags) > TAGS_AS_TABS else [],
        "has_unlisted_tags": len(tags) == MOST_TAGS_LISTED,
        "offset": offset,
        "previous_offset": max(offset - GROUPS_A_PAGE, 0) or None,
        "next_offset": offset + len(rows),
    }
    if report.change:
        context |= {"period_name": period_name(report.change.selection), "base_name": period_name(report.change.base)}
    return render(request, "months.html", context)


def _tabs(tags: list[str], group_by: str) -> dict[str, str]:
    """The commonest tags have one, and so does the tag in use."""
    names = [*months.GROUPINGS, *(f"tag:{name}" for name in tags[:TAGS_AS_TABS]), group_by]
    return {name: grouping_name(name) for name in names}

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.access import chosen_ids
from dashboard.pages.paging import page_of
from dashboard.params import statement_of
from dashboard.periods import DAY, Period
from dashboard.queries import months
from dashboard.queries.selection import tag_query
from dashboard.queries.totals import combined, difference


def months_page(request: HttpRequest) -> HttpResponse:
    projects = chosen_ids(request)
    active, today = months.active_days(projects), Period.this_month()
    latest = min(active.last, today.first) if active else today.first
    statement = statement_of(request, request.GET.get("month") or f"{latest:%Y-%m}")
    month, page = statement.month, page_of(request, statement.groups, 50)
    context = {
        "statement": statement,
        "month": month,
        "totals": statement.totals,
        "page": page,
        "rows": [(key, totals, group_query(statement, key)) for key, totals in page],
        "others": difference(statement.totals, combined(totals for _, totals in page)),
        "groupings": [(name, name.capitalize()) for name in months.GROUPINGS]
        + [(f"tag:{name}", f"Tag: {name}") for name in months.tag_names(projects)],
        "earlier": month.previous if active and active.first < month.first else None,
        "later": Period.month(month.last + DAY)
        if month.last < max(active.last if active else latest, today.first)
        else None,
    }
    return render(request, "months.html", context)


def group_query(statement: months.Statement, key: str | None) -> dict[str, str]:
    """The Logs filters for one row."""
    group_by, month = statement.group_by, statement.month.query
    if not key:
        return month | {"without": group_by}
    if group_by == "day":
        return {"since": key, "until": key}
    return month | (tag_query(group_by.removeprefix("tag:"), key) if group_by.startswith("tag:") else {group_by: key})

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from dashboard.access import chosen_ids
from dashboard.pages.paging import page_of
from dashboard.params import statement_of
from dashboard.periods import DAY, Period
from dashboard.queries import months
from dashboard.queries.names import tag_names
from dashboard.queries.selection import Selection, tag_query
from dashboard.queries.totals import combined, difference


def months_page(request: HttpRequest) -> HttpResponse:
    projects = chosen_ids(request)
    active = months.active_days(projects)
    this_month = Period.this_month()
    default_month = min(active.last, this_month.first) if active else this_month.first
    last_with_a_page = max(active.last, this_month.first) if active else this_month.first
    statement = statement_of(request, request.GET.get("month") or f"{default_month:%Y-%m}")
    month = statement.month
    page = page_of(request, statement.groups, 50)
    groupings = [(name, name.capitalize()) for name in months.GROUPINGS]
    groupings += [
        (f"tag:{name}", _("Tag: {name}").format(name=name)) for name in tag_names(Selection.of(projects, month))
    ]
    context = {
        "statement": statement,
        "month": month,
        "totals": statement.totals,
        "page": page,
        "rows": [(key, totals, group_query(statement, key)) for key, totals in page],
        "others": difference(statement.totals, combined(totals for _key, totals in page)),
        "groupings": groupings,
        "earlier": month.previous if active and active.first < month.first else None,
        "later": Period.month(month.last + DAY) if month.last < last_with_a_page else None,
    }
    return render(request, "months.html", context)


def group_query(statement: months.Statement, key: str | None) -> dict[str, str]:
    """The Logs filters for one row."""
    group_by, month = statement.group_by, statement.month.query
    if not key:
        return month | {"without": group_by}
    if group_by == "day":
        return {"since": key, "until": key}
    if group_by.startswith("tag:"):
        return month | tag_query(group_by.removeprefix("tag:"), key)
    return month | {group_by: key}

"""A month's statement, to read and to print."""

from typing import Any
from zoneinfo import ZoneInfo

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _

from dashboard import currency
from dashboard.access import chosen_ids, chosen_projects
from dashboard.api.months import GroupPaging
from dashboard.formatting import exact_dollars, listed
from dashboard.month_filters import MonthFilters
from dashboard.pages.statements import rows
from dashboard.pages.statements.amounts import Writer, currency_of
from dashboard.pages.statements.extract import extract
from dashboard.queries.names import tag_names_around
from dashboard.statements import closing, lines, usage
from dashboard.statements.lines import Page
from dashboard.statements.postings import Statement, statement_of
from dashboard.statements.scope import Scope
from ingest.models import Project, StatementFile
from ingest.runtime.sql import snapshot
from ingest.times import now
from pricing.money import to_usd
from pricing.times import moment

LINES_A_PAGE = 250
TAGS_AS_TABS = 5
MOST_TAGS_LISTED = 200
GROUPINGS = {
    "project": _("Project"),
    "provider": _("Provider"),
    "model": _("Model"),
    "user": _("User"),
    "day": _("Day"),
}


def statement_page(request: HttpRequest, month: str) -> HttpResponse:
    filters, paging = MonthFilters.of(request, month), GroupPaging(request.GET)
    group_by, limit, offset = filters.group_by, paging.checked()["limit"] or LINES_A_PAGE, paging.count()
    context: dict[str, Any] = {
        "filters": filters,
        "month": filters.month,
        "group_by": group_by,
        "heading": _grouping_name(group_by),
        "offset": offset,
        "previous_offset": max(offset - limit, 0) or None,
        "next_offset": offset + limit,
    }
    with snapshot():
        if filters.query.keys() - {"month"}:
            return _extract_page(request, filters, limit, offset, context)
        statement = statement_of(filters.month.first, Scope.of(request, filters.month))
        page = lines.page(statement, group_by, limit, offset)
        context |= _facts(statement) | _groupings(statement, group_by)
    shown = currency_of(statement)
    has_later_rate = statement.closed and shown.is_converted and shown.code not in statement.closed.rates
    with currency.showing(shown):
        writer = Writer(page.total, shown)
        context |= _table(request, filters, page, writer, bool(context["subscriptions"])) | {
            "providers": rows.provider_rows(statement, writer),
            "adjustments": rows.adjustment_rows(statement, writer),
            "has_invoices": any(posting.invoice for posting in statement.postings if posting.origin == posting.month),
            "has_later_rate": has_later_rate,
        }
        return render(request, "statements/statement.html", context)


def _extract_page(
    request: HttpRequest, filters: MonthFilters, limit: int, offset: int, context: dict[str, Any]
) -> HttpResponse:
    found, projects = extract(filters, chosen_ids(request), limit, offset), chosen_projects(request)
    subscribed = [project.name for project in projects if project.subscription]
    writer = Writer(found.page.total, currency.shown())
    context |= _table(request, filters, found.page, writer, bool(subscribed)) | {
        "is_extract": True,
        "is_demo": any(project.generated for project in projects),
        "has_ended": filters.month.end <= now(),
        "projects": listed(projects),
        "pruned": found.pruned,
        "assumed": found.assumed,
        "in_credit": listed(found.in_credit),
        "subscriptions": listed(subscribed),
    }
    return render(request, "statements/statement.html", context)


def _table(request: HttpRequest, filters: MonthFilters, page: Page, writer: Writer, subscribed: bool) -> dict[str, Any]:
    return {
        "rows": rows.line_rows(request, filters, page, writer, subscribed),
        "has_more": page.has_more,
        "total": writer.total,
        "totals": page.total.totals,
        "exact_spend": exact_dollars(to_usd(page.total.exact_usage)),
    }


def _facts(statement: Statement) -> dict[str, Any]:
    used = [posting for posting in statement.postings if posting.totals.requests]
    subscribed = [posting for posting in used if posting.subscription]
    without_fee = [posting for posting in subscribed if not (posting.invoice and posting.invoice["spread_by"])]
    facts = {
        "closed": statement.closed,
        "is_demo": statement.scope.is_demo,
        "has_ended": closing.has_ended(statement),
        "projects": listed(_project_names(statement)),
        "assumed": sum(posting.sums["assumed_requests"] for posting in used),
        "in_credit": listed(sorted({posting.provider for posting in used if posting.in_credit})),
        "subscriptions": listed(sorted({posting.project_name for posting in subscribed})),
        "without_fee": listed(sorted({posting.project_name for posting in without_fee})),
        "cost_without_fee": sum(posting.totals.cost for posting in without_fee),
    }
    return facts | _times(statement)


def _project_names(statement: Statement) -> list[str]:
    if statement.closed:
        names = {int(pk): name for pk, name in statement.closed.projects.items()}
    else:
        names = dict(Project.objects.filter(generated=statement.scope.is_demo).values_list("pk", "name"))
    names |= {posting.project_pk: posting.project_name for posting in statement.postings if posting.project_name}
    return sorted({name for pk, name in names.items() if statement.scope.includes(pk)})


def _times(statement: Statement) -> dict[str, Any]:
    """In the zone that it was closed in. Beside a month of another zone, it does not run from midnight to midnight."""
    closed, calendar = statement.closed, statement.calendar
    zone = ZoneInfo(closed.time_zone) if closed else calendar.zone
    start, end = (moment(bound(statement.month)).astimezone(zone) for bound in (calendar.start, calendar.end))
    is_regular = all((time.day, time.hour, time.minute) == (1, 0, 0) for time in (start, end))
    return {
        "time_zone": zone.key,
        "bounds": None if is_regular else [date_format(time, "DATETIME_FORMAT") for time in (start, end)],
        "closed_at": closed and date_format(moment(closed.closed_at).astimezone(zone), "DATETIME_FORMAT"),
    }


def _groupings(statement: Statement, group_by: str) -> dict[str, Any]:
    projects = {posting.project_pk for posting in statement.postings}
    if statement.closed:
        kept = StatementFile.objects.filter(
            month=statement.month, project_pk__in=projects, dimension__startswith="tag:"
        )
        tags = list(kept.order_by("dimension").values_list("dimension", flat=True).distinct()[:MOST_TAGS_LISTED])
    else:
        selection = usage.selection(statement.calendar, [statement.month], projects)
        tags = [f"tag:{name}" for name in tag_names_around(selection, MOST_TAGS_LISTED)]
    tabs = [*GROUPINGS, *tags[:TAGS_AS_TABS], group_by]
    return {
        "groupings": {name: _grouping_name(name) for name in tabs},
        "other_tags": {name: name.removeprefix("tag:") for name in sorted(tags) if name not in tabs},
    }


def _grouping_name(dimension: str) -> str:
    return str(GROUPINGS.get(dimension) or _("Tag: {name}").format(name=dimension.removeprefix("tag:")))

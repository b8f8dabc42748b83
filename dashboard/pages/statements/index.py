from datetime import date
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import currency
from dashboard.access import chosen_ids
from dashboard.formatting import listed
from dashboard.pages.paging import page_of
from dashboard.pages.statements.amounts import Amounts, Writer, currency_of
from dashboard.periods import Period
from dashboard.queries.months import active_days
from dashboard.statements.closing import closed_months, has_ended
from dashboard.statements.lines import Line
from dashboard.statements.postings import statement_of
from dashboard.statements.scope import Scope
from ingest.ledger.statement_months import month_before
from ingest.models import Invoice
from ingest.runtime.sql import snapshot
from pricing.exchange import USD

MONTHS_A_PAGE = 12


class Row(NamedTuple):
    month: Period
    is_closed: bool
    has_ended: bool
    is_demo: bool
    without_invoice: str  # providers
    amounts: Amounts


def statements_page(request: HttpRequest) -> HttpResponse:
    with snapshot():
        page = page_of(request, _months(request), MONTHS_A_PAGE)
        rows = [_row(request, Period.month(month)) for month in page]
    currency.use_rate_of(date.max)  # the rows have rates of their own, so the foot of the page names none
    context = {"page": page, "rows": rows, "is_converted": currency.chosen_code() != USD}
    return render(request, "statements/index.html", context)


def _months(request: HttpRequest) -> list[date]:
    """From this month back to the first that has usage, an invoice or a closed statement."""
    months = [Period.this_month().first]
    firsts = {*months, *closed_months(), *Invoice.objects.values_list("month", flat=True)}
    if active := active_days(chosen_ids(request)):
        firsts.add(active.first.replace(day=1))
    while months[-1] > min(firsts):
        months.append(month_before(months[-1]))
    return months


def _row(request: HttpRequest, month: Period) -> Row:
    statement = statement_of(month.first, Scope.of(request, month))
    uninvoiced = {posting.provider for posting in statement.postings if posting.totals.requests and not posting.invoice}
    amounts = Writer(Line.summing(statement.postings), currency_of(statement)).total
    is_demo = statement.scope.is_demo
    return Row(month, bool(statement.closed), has_ended(statement), is_demo, listed(sorted(uninvoiced)), amounts)

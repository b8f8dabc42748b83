from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import currency
from dashboard.access import chosen_ids
from dashboard.filters import Filters
from dashboard.pages.paging import page_of
from dashboard.params import Checked, RequestPaging
from dashboard.periods import DAY, Period
from dashboard.queries import billing, daily_bills, months, requests
from dashboard.queries.aggregate import totals_of
from dashboard.queries.relays.charges import relays_in


class DayChoice(Checked):
    day = forms.DateField(required=False, input_formats=["%Y-%m-%d"])


def chosen_month(request: HttpRequest) -> Period:
    """The month that the URL names, or else the latest with any request."""
    if month := Filters(request.GET).checked()["month"]:
        return month
    active, today = months.active_days(chosen_ids(request)), Period.this_month()
    month = Period.month(min(active.last, today.first)) if active else today
    currency.use_rate_of(month.last)
    return month


def months_around(month: Period) -> dict[str, Any]:
    later = Period.month(month.last + DAY) if month.last < Period.this_month().first else None
    return {"month": month, "earlier": month.previous, "later": later}


def billing_page(request: HttpRequest) -> HttpResponse:
    projects, month = chosen_ids(request), chosen_month(request)
    in_progress = billing.bills_in_progress(projects)  # asked first, so that the last reload has the final figures
    accounts = billing.accounts(projects, month)
    relays = relays_in(projects, month)
    context = months_around(month) | {
        "in_progress": in_progress,
        "relays": relays,
        "inferred": [
            (account, found)
            for account in accounts
            if account.provider not in relays and (found := billing.hidden_by_discount(projects, month, account))
        ],
        "accounts": [account for account in accounts if account.has_charges],
        "estimated": [account for account in accounts if not account.has_charges][:50],
        "comparisons": daily_bills.comparisons(projects, month),
        "page": page_of(request, billing.bills(projects).defer("problems"), 20),
    }
    return render(request, "billing/reconcile.html", context)


def days_page(request: HttpRequest) -> HttpResponse:
    month, provider = chosen_month(request), request.GET.get("provider")
    found = [each for each in daily_bills.comparisons(chosen_ids(request), month) if provider in (None, each.provider)]
    day = DayChoice(request.GET).checked()["day"]
    rows = [(each, row) for each in found for row in each.rows if day in (None, row.day)]
    return render(request, "billing/days.html", {"month": month, "day": day, "page": page_of(request, rows, 100)})


def unbilled_page(request: HttpRequest) -> HttpResponse:
    given, month = Filters(request.GET).checked(), chosen_month(request)
    selection = billing.unbilled(chosen_ids(request), month, given["provider"])
    page = requests.page(selection, 50, before=RequestPaging(request.GET).checked()["before"])
    context = {"month": month, "provider": given["provider"], "page": page, "totals": totals_of(selection)}
    return render(request, "billing/unbilled.html", context | {"older": str(page.next)})

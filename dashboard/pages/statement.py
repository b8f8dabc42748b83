from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.access import chosen_ids, chosen_projects
from dashboard.formatting import exact_dollars
from dashboard.month_filters import MonthFilters
from dashboard.periods import Period
from dashboard.queries import months
from dashboard.queries.aggregate import every_group
from ingest.calls import flags
from ingest.runtime.sql import snapshot
from pricing import exchange
from pricing.money import to_usd


def statement_page(request: HttpRequest, month: str) -> HttpResponse:
    """A month with every group on one page, to print."""
    filters = MonthFilters.of(request, month)
    selection = filters.selection(chosen_ids(request))
    with snapshot():
        statement = months.statement(selection, filters.month, filters.group_by, limit=None)
        groups = every_group(selection, ("provider", "flags"), figures=(), sort=None)
        requests = {group.key: group.figures["requests"] for group in groups}
    context = {
        "filters": filters,
        "statement": statement,
        "month": statement.month,
        "totals": statement.totals,
        "projects": chosen_projects(request),
        "assumed": sum(count for (_, bits), count in requests.items() if bits & flags.ASSUMED_RATE),
        "in_credit": _paid_in_credit({provider for provider, _ in requests}, statement.month),
        "exact_spend": exact_dollars(to_usd(statement.totals.spend)),
        "open": statement.month.last >= timezone.localdate(),
    }
    return render(request, "statement.html", context)


def _paid_in_credit(providers: set[str], month: Period) -> list[str]:
    rates = exchange.stored()
    return sorted(provider for provider in providers if rates.unit_cost_rule(provider, month.last))

from django.db.models import F, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.access import chosen_ids, chosen_projects
from dashboard.formatting import exact_dollars
from dashboard.params import statement_of
from dashboard.periods import Period
from dashboard.queries.totals import days_in
from ingest.calls import flags
from pricing import exchange
from pricing.money import to_usd


def statement_page(request: HttpRequest, month: str) -> HttpResponse:
    """A month with every group on one page, to print."""
    statement, chosen = statement_of(request, month), chosen_ids(request)
    days = days_in(chosen, statement.month).alias(assumed=F("flags").bitand(flags.ASSUMED_RATE))
    context = {
        "statement": statement,
        "month": statement.month,
        "totals": statement.totals,
        "projects": chosen_projects(request),
        "assumed": days.filter(assumed__gt=0).aggregate(n=Sum("requests"))["n"],
        "in_credit": sorted(_providers_in_credit(chosen, statement.month)),
        "exact_spend": exact_dollars(to_usd(statement.totals.spend)),
        "open": statement.month.last >= timezone.localdate(),
    }
    return render(request, "statement.html", context)


def _providers_in_credit(projects: tuple[int, ...], month: Period) -> set[str]:
    rates = exchange.stored()
    priced = [provider for provider in rates.providers if rates.unit_cost_rule(provider, month.last)]
    return set(days_in(projects, month).filter(provider__in=priced).values_list("provider", flat=True).distinct())

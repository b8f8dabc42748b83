from django.db.models import F, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.access import chosen_ids, chosen_projects
from dashboard.params import statement_of
from dashboard.queries.totals import days_in
from ingest.calls import flags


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
        "open": statement.month.last >= timezone.localdate(),
    }
    return render(request, "statement.html", context)

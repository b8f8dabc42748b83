"""Repricing and catalog updates, which run in the background while a page shows how far they are."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from msgspec import convert

from dashboard import job_wording
from dashboard.access import staff_only, visible_ids
from dashboard.pages.paging import page_of
from dashboard.params import MonthChoice
from dashboard.periods import Period
from dashboard.queries.months import active_days
from ingest.ledger.reprice import Outcome
from ingest.models import Job
from ingest.runtime import jobs
from ingest.sources import catalog
from pricing.models import PriceChange


@staff_only
def reprice_page(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        month = MonthChoice(request.POST).checked()["month"]
        return _start_reprice(request, month.query["month"] if month else "", dry_run=True)
    active = active_days(visible_ids(request))
    months = [Period.month(day) for day in sorted({day.replace(day=1) for day in active.days})] if active else []
    return render(request, "prices/reprice.html", {"months": months[::-1]})


@staff_only
@require_POST
def apply(request: HttpRequest, pk: int) -> HttpResponse:
    preview = get_object_or_404(Job, pk=pk, kind=Job.Kind.REPRICE, state=Job.State.DONE)
    if stale := PriceChange.objects.filter(created_at__gt=preview.created_at).exists():
        messages.warning(
            request, _("Prices have changed since that preview, so nothing was applied. Here is a new one.")
        )
    return _start_reprice(request, preview.arguments["month"], dry_run=stale)


def _start_reprice(request: HttpRequest, month: str, *, dry_run: bool) -> HttpResponse:
    job = jobs.enqueue(Job.Kind.REPRICE, request.user, month=month, author=request.user.username, dry_run=dry_run)
    return redirect("price-job", job.pk)


@staff_only
@require_POST
def update_catalog(request: HttpRequest) -> HttpResponse:
    urls = {"url": catalog.URL, "litellm_url": catalog.LITELLM_URL}
    job = jobs.enqueue(Job.Kind.UPDATE_CATALOG, request.user, author=request.user.username, **urls)
    return redirect("price-job", job.pk)


@staff_only
def job_page(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk, kind__in=[Job.Kind.REPRICE, Job.Kind.UPDATE_CATALOG])
    context: dict[str, Any] = {"job": job, "title": job_wording.title(job), "error": job_wording.error(job)}
    if job.state == Job.State.DONE and job.kind == Job.Kind.REPRICE:
        outcome = convert(job.result, Outcome)
        context |= {"outcome": outcome, "total": outcome.total, "page": page_of(request, outcome.models, 100)}
    response = render(request, "prices/job.html", context)
    if not job.finished:
        response["Refresh"] = "1"
    return response

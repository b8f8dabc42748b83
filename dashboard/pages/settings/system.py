from django.conf import settings
from django.contrib import messages
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard import job_wording
from dashboard.access import staff_only
from dashboard.pages.paging import page_of
from ingest.intake import failed_events, inbox
from ingest.models import Change, FailedEvent, Job
from ingest.runtime import jobs


@staff_only
def system_page(request: HttpRequest) -> HttpResponse:
    backlog = inbox.backlog()
    recent_jobs = Job.objects.select_related("user").defer("result").order_by("-id")[:20]
    failed = FailedEvent.objects.filter(project__deleted=False).select_related("project").order_by("-id")
    context = {
        "backlog": backlog,
        "waited": round(backlog.seconds * 10**6),
        "stalled": backlog.seconds > inbox.STALLED_SECONDS,
        "limit": settings.MAX_BACKLOG,
        "workers": bool(settings.REDIS_URL),
        "database": connection.display_name,
        "retention": settings.RETENTION_DAYS,
        "page": page_of(request, failed, 20),
        "jobs": [(job, job_wording.title(job), job_wording.error(job)) for job in recent_jobs],
    }
    return render(request, "settings/system.html", context)


@staff_only
@require_POST
def retry(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    if pk is None:
        jobs.enqueue(Job.Kind.RETRY_FAILED_EVENTS, request.user)
        messages.success(request, _("The retry has started. Events that fail again stay in the list."))
    elif failed_events.retry([get_object_or_404(FailedEvent, pk=pk).pk])["recorded"]:
        messages.success(request, _("The event is recorded."))
    else:
        messages.error(request, _("The event still cannot be recorded."))
    return redirect("settings-system")


@staff_only
@require_POST
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    event = get_object_or_404(FailedEvent, pk=pk)
    with transaction.atomic():
        Change.log(Change.Kind.DISCARDED_EVENT, request.user, event.project, call_id=event.call_id)
        event.delete()
    messages.success(request, _("The event is discarded."))
    return redirect("settings-system")

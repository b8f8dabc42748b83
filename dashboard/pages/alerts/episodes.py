from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.access import chosen_ids, staff_only
from dashboard.alerts.episodes import resolve
from dashboard.models import Alert, Destination
from dashboard.pages.paging import page_of
from dashboard.queries.alerts import alerts
from ingest.models import Change


def alerts_page(request: HttpRequest) -> HttpResponse:
    projects = chosen_ids(request)
    context = {
        "open": alerts(projects, "open"),
        "page": page_of(request, alerts(projects, "resolved"), 25),
        "destinations": list(Destination.objects.all()) if request.user.is_staff else [],
    }
    return render(request, "alerts/alerts.html", context)


@staff_only
@require_POST
def accept(request: HttpRequest, pk: int) -> HttpResponse:
    alert = get_object_or_404(Alert, pk=pk)
    with transaction.atomic():
        resolve(alert, Alert.Resolution.ACCEPTED)
        Change.log(Change.Kind.ACCEPTED_ALERT, request.user, alert.project, alert=alert.pk, alert_kind=alert.kind)
    messages.success(request, _("Accepted. It will not fire again for the same thing."))
    return redirect("alerts")

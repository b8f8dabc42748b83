"""Says when figures are missing events that were accepted."""

from typing import Any

from django import template
from django.http import HttpRequest

from dashboard.access import visible_ids
from ingest.columns.stores import store
from ingest.intake import inbox
from ingest.models import FailedEvent

register = template.Library()


@register.inclusion_tag("settings/unrecorded.html")
def unrecorded(request: HttpRequest) -> dict[str, Any]:
    projects = visible_ids(request)
    return {
        "stalled": inbox.is_stalled(projects),
        "set_aside": FailedEvent.objects.filter(project_id__in=projects).count(),
        "clickhouse_is_away": store().is_away(),
        "user": request.user,
    }

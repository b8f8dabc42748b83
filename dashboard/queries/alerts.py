"""The alerts of some projects, the newest first."""

from django.db.models import QuerySet

from dashboard.models import Alert


def alerts(projects: tuple[int, ...], state: str = "") -> QuerySet[Alert]:
    """`state` is `open`, `resolved`, or empty for both."""
    rows = (
        Alert.objects.filter(project_id__in=projects).select_related("project").defer("detector_state").order_by("-id")
    )
    return rows.filter(resolved_at__isnull=state == "open") if state else rows

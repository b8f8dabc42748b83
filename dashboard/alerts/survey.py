"""A look at every project at once, so that a detector runs only where it could find a new problem."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import QuerySet

from dashboard.alerts.check import hour_of
from dashboard.periods import DAY, local
from ingest.models import DailyRollup, HourlyRollup, Project


class Survey(NamedTuple):
    """Its queries name the projects, which come first in the rollups' indexes."""

    now_us: int

    def last_hours(self, count: int) -> QuerySet[HourlyRollup]:
        """This hour, and that many before it."""
        hour = hour_of(self.now_us)
        return HourlyRollup.objects.filter(project__in=Project.objects.all(), hour__range=(hour - count, hour))

    def since_yesterday(self) -> QuerySet[DailyRollup]:
        today = local(self.now_us).date()
        return DailyRollup.objects.filter(project__in=Project.objects.all(), day__range=(today - DAY, today))


def projects_of(rows: QuerySet[Any, Any]) -> Iterable[int]:
    return rows.values_list("project_id", flat=True)

"""What a detector is given, and what it answers with."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from django.db.models import QuerySet

from dashboard.models import Alert
from dashboard.periods import day_and_month, local
from ingest.ledger.rollups import HOUR
from ingest.models import DailyRollup, HourlyRollup

DAY_HOURS, WEEK_HOURS = 24, 168
FRESH_HOURS = 2  # calls older than this are history, and start no alert
IDLE_DAYS = 14  # without traffic, after which an alert ends


@dataclass
class Finding:
    """The fields of an `Alert` that a detector decides."""

    subject: str
    title: str
    change: str
    costing: str
    cost: int | None
    evidence: dict[str, str]
    since: int
    memory: dict[str, Any] = field(default_factory=dict)


class Ending(NamedTuple):
    alert: Alert
    resolution: Alert.Resolution


Findings = Iterator[Finding | Ending]


@dataclass
class Watch:
    """One kind of alert, in one project, at one moment."""

    project_id: int
    kind: Alert.Kind
    now: int
    open: dict[str, Alert]  # by subject

    @property
    def hour(self) -> int:
        return self.now // HOUR

    @property
    def today(self) -> date:
        return local(self.now).date()

    def hours(self, first: int) -> QuerySet[HourlyRollup]:
        return HourlyRollup.objects.filter(project_id=self.project_id, hour__range=(first, self.hour))

    def days(self, first: date) -> QuerySet[DailyRollup]:
        return DailyRollup.objects.filter(project_id=self.project_id, day__range=(first, self.today))

    def alerts(self) -> QuerySet[Alert]:
        return Alert.objects.filter(project_id=self.project_id, kind=self.kind).order_by("id")

    def accepted(self, subject: str) -> Alert | None:
        """The latest alert that staff took as the new normal."""
        return self.alerts().filter(subject=subject, resolution=Alert.Resolution.ACCEPTED).last()

    def history_start(self, subject: str, first: int) -> int:
        """That hour, unless a new normal began later."""
        return max(first, accepted.since // HOUR) if (accepted := self.accepted(subject)) else first

    def episodes(self, subject: str) -> list[range]:
        """The hours of earlier faults, which are no guide to what is normal."""
        ended = self.alerts().filter(subject=subject).exclude(resolution=Alert.Resolution.ACCEPTED)
        return [range(a.since // HOUR, a.resolved_at // HOUR) for a in ended if a.resolved_at]


def clock(hour: int) -> str:
    start = local(hour * HOUR)
    return f"{start:%H:%M %Z} on {day_and_month(start)}"


def some(names: list[str], separator: str = ", ") -> str:
    """The first three, and a count of the rest."""
    return separator.join(names[:3] + [f"and {len(names) - 3:,} more"] * (len(names) > 3))

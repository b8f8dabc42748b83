"""What a detector is given, and what it returns.

Detectors work in hour numbers, as the hourly rollups do: hour 0 is the first hour of 1970, in UTC.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from django.db.models import QuerySet

from dashboard.alerts.details import Details, to_json
from dashboard.models import Alert
from dashboard.periods import local
from dashboard.queries.future import CLOCK_SKEW_MINUTES
from ingest.models import DailyRollup, HourlyRollup, Request
from pricing.times import HOUR_US, MINUTE_US

HOURS_PER_DAY = 24
HOURS_PER_WEEK = 7 * HOURS_PER_DAY
RECENT_HOURS = 2  # older calls start no alert, so an import of old data is quiet
IDLE_DAYS = 14  # an alert ends after this long without traffic


def hour_of(timestamp_us: int) -> int:
    return timestamp_us // HOUR_US


def start_of(hour: int) -> int:
    """The hour's first microsecond."""
    return hour * HOUR_US


@dataclass
class Problem:
    """Something that is wrong now. It opens an alert, or updates the open alert with the same subject."""

    subject: str
    details: Details
    cost: int | None
    evidence: dict[str, str]
    since: int
    detector_state: dict[str, Any] = field(default_factory=dict)

    def alert_fields(self) -> dict[str, Any]:
        return vars(self) | {"details": to_json(self.details)}


class Resolved(NamedTuple):
    """An open alert whose problem is over."""

    alert: Alert
    resolution: Alert.Resolution


class Lapsed(NamedTuple):
    """An alert that was accepted as normal, and whose problem has since gone. If it comes back, that is news."""

    alert: Alert


Results = Iterator[Problem | Resolved | Lapsed]


@dataclass
class Check:
    """One run of one detector on one project."""

    project_id: int
    kind: Alert.Kind
    now_us: int
    open_alerts: dict[str, Alert]  # by subject

    @property
    def hour(self) -> int:
        return hour_of(self.now_us)

    @property
    def today(self) -> date:
        return local(self.now_us).date()

    def hours_ago_us(self, hours: int) -> int:
        return self.now_us - hours * HOUR_US

    def hours_since(self, first: int) -> QuerySet[HourlyRollup]:
        return HourlyRollup.objects.filter(project_id=self.project_id, hour__range=(first, self.hour))

    def ahead(self) -> QuerySet[Request]:
        """The requests that this hour's rollups hold, but whose time has not come."""
        start, end = self.now_us + CLOCK_SKEW_MINUTES * MINUTE_US, start_of(self.hour + 1)
        return Request.objects.filter(project_id=self.project_id, timestamp__gt=start, timestamp__lt=end)

    def days_since(self, first: date) -> QuerySet[DailyRollup]:
        return DailyRollup.objects.filter(project_id=self.project_id, day__range=(first, self.today))

    def alerts(self) -> QuerySet[Alert]:
        return Alert.objects.filter(project_id=self.project_id, kind=self.kind).order_by("id")

    def last_accepted(self, subject: str) -> Alert | None:
        """The latest alert that staff closed with "Accept as normal"."""
        return self.alerts().filter(subject=subject, resolution=Alert.Resolution.ACCEPTED).last()

    def baseline_start(self, subject: str, earliest_hour: int) -> int:
        """The baseline's first hour. After "Accept as normal", it starts no earlier than the accepted change."""
        accepted = self.last_accepted(subject)
        if accepted:
            return max(earliest_hour, hour_of(accepted.since))
        return earliest_hour

    def past_problem_hours(self, subject: str) -> list[range]:
        """The hours that resolved alerts covered, for a baseline to leave out. Accepted ones count as normal."""
        alerts = self.alerts().filter(subject=subject).exclude(resolution=Alert.Resolution.ACCEPTED)
        return [range(hour_of(alert.since), hour_of(alert.resolved_at)) for alert in alerts if alert.resolved_at]

"""The way in for every source."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from django.conf import settings

from ingest.calls.event import MAX_EVENTS, Event, EventError
from ingest.calls.report import Report
from ingest.intake import inbox
from ingest.intake.failed_events import record_or_set_aside
from ingest.intake.scrub import to_report
from ingest.runtime.engines import engine
from ingest.times import now

Item = TypeVar("Item")


class Rejection(NamedTuple):
    position: int
    error: str


class Outcome(NamedTuple):
    accepted: int
    rejected: list[Rejection]
    first_call_id: str = ""


class Intake:
    """Accepts events a batch at a time, so that any number of them takes the same memory."""

    def __init__(self, project_id: int, batch_size: int = MAX_EVENTS) -> None:
        self.project_id = project_id
        self.batch_size = batch_size
        self.accepted = 0
        self.first_call_id = ""
        self._arrived = now()
        self._waiting: list[Report] = []

    def add(self, event: Event | None) -> None:
        """Raises `EventError`. `None` stands for a line or span that holds no call."""
        if event is not None:
            self._waiting.append(to_report(event, self._arrived, self.project_id))
            if len(self._waiting) >= self.batch_size:
                self.flush()

    def flush(self) -> None:
        """Returns once the events so far are durable: in the inbox for a worker, or without Redis recorded."""
        reports, self._waiting = self._waiting, []
        if not reports:
            return
        if settings.REDIS_URL:
            inbox.add(self.project_id, reports)
        else:
            record_or_set_aside(self.project_id, reports)
        self.accepted += len(reports)
        self.first_call_id = self.first_call_id or next((report.call_id for report in reports if report.call_id), "")
        self._arrived = now()


def take(project_id: int, items: Iterable[Item], adapt: Callable[[Item], Event | None]) -> Outcome:
    """Returns once the good items are durable. `adapt` may raise `EventError`, which rejects only its item."""
    intake, rejected = Intake(project_id), []
    with engine().batch_queue():
        for position, item in enumerate(items):
            try:
                intake.add(adapt(item))
            except EventError as error:
                rejected.append(Rejection(position, str(error)))
        intake.flush()
    return Outcome(intake.accepted, rejected, intake.first_call_id)

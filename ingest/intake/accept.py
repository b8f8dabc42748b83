"""The door that every source comes through."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeVar

from django.conf import settings

from ingest.calls.event import Event, EventError
from ingest.calls.report import Report
from ingest.intake import inbox
from ingest.intake.recording import record_or_set_aside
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


def take(project_id: int, items: Iterable[Item], adapt: Callable[[Item], Event]) -> Outcome:
    """Scrubs each item, and returns once the good ones are durable. `adapt` may raise `EventError`."""
    reports, rejected, arrived = [], [], now()
    with turn():
        for position, item in enumerate(items):
            try:
                reports.append(to_report(adapt(item), arrived))
            except EventError as error:
                rejected.append(Rejection(position, str(error)))
        if reports:
            accept(project_id, reports)
    return Outcome(len(reports), rejected)


def turn() -> AbstractContextManager[object]:
    """On SQLite a process takes one batch at a time: other threads would slow the one that holds the write lock."""
    return engine().batch_queue()


def accept(project_id: int, reports: list[Report]) -> None:
    """With Redis a worker records the reports later; without it they are recorded here."""
    if settings.REDIS_URL:
        inbox.add(project_id, reports)
    else:
        record_or_set_aside(project_id, reports)

"""The way in for every source."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, Generic, NamedTuple, TypeVar

from django.conf import settings
from django.db import connection
from msgspec import json

from ingest.calls.event import MAX_EVENTS, Event, EventError
from ingest.calls.report import Report
from ingest.intake import inbox
from ingest.intake.failed_events import record_or_set_aside
from ingest.intake.scrub import to_report
from ingest.runtime.engines import engine
from ingest.runtime.group_commit import GroupCommit
from ingest.runtime.helpers import Helpers
from ingest.times import now

GROUPED_EVENTS = 2000  # past this many, no further post joins a commit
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
        self.waiting: list[Report] = []

    def add(self, event: Event | None) -> None:
        """Raises `EventError`. `None` stands for a line or span that holds no call."""
        if event is not None:
            self.add_report(self.scrub(event))

    def scrub(self, event: Event) -> Report:
        return to_report(event, self._arrived, self.project_id)

    def add_report(self, report: Report) -> None:
        self.waiting.append(report)
        if len(self.waiting) >= self.batch_size:
            self.flush()

    def flush(self) -> None:
        flush_together([self])

    def start_next_batch(self) -> None:
        self.accepted += len(self.waiting)
        call_ids = (report.call_id for report in self.waiting if report.call_id)
        self.first_call_id = self.first_call_id or next(call_ids, "")
        self.waiting, self._arrived = [], now()


def flush_together(intakes: list[Intake]) -> None:
    """Returns once their events so far are durable: in the inbox for a worker, or without Redis recorded.

    They must all be of one project.
    """
    reports = [report for intake in intakes for report in intake.waiting]
    if not reports:
        return
    if settings.REDIS_URL:
        inbox.add(intakes[0].project_id, reports)
    else:
        record_or_set_aside(intakes[0].project_id, reports)
    for intake in intakes:
        intake.start_next_batch()


class HelpedIntake(Intake):
    """Reads on while helpers record its batches, which are durable only once the helpers have finished."""

    def __init__(self, project_id: int, batch_size: int, helpers: Helpers) -> None:
        super().__init__(project_id, batch_size)
        self.helpers = helpers

    def flush(self) -> None:
        if self.waiting:
            self.helpers.run(partial(_unpack_and_record, self.project_id, json.encode(self.waiting)))
            self.start_next_batch()


def _unpack_and_record(project_id: int, reports: bytes) -> None:
    """Reports cross to another process far sooner as JSON than pickled."""
    record_or_set_aside(project_id, json.decode(reports, type=list[Report]))


class Post(Generic[Item]):
    """What one sender sent in one request."""

    def __init__(self, project_id: int, items: Iterable[Item], adapt: Callable[[Item], Event | None]) -> None:
        self.items, self.adapt = items, adapt
        self.intake = Intake(project_id)
        self.rejected: list[Rejection] = []
        self.failure: Exception | None = None

    def read(self) -> None:
        for position, item in enumerate(self.items):
            try:
                self.intake.add(self.adapt(item))
            except EventError as error:
                self.rejected.append(Rejection(position, str(error)))


def take(project_id: int, items: Iterable[Item], adapt: Callable[[Item], Event | None]) -> Outcome:
    """Returns once the good items are durable. `adapt` may raise `EventError`, which rejects only its item.

    Posts that come to a project at the same time share a commit, so another thread may read the items.
    """
    post = Post(project_id, items, adapt)
    if connection.in_atomic_block:  # the caller may yet roll back, which must take no one else's events with it
        _accept_together(iter([post]))
    else:
        _group_commit(project_id).submit(post)
    if post.failure:
        raise post.failure
    return Outcome(post.intake.accepted, post.rejected, post.intake.first_call_id)


@cache
def _group_commit(project_id: int) -> GroupCommit[Post[Any]]:
    return GroupCommit(_accept_together)


def _accept_together(posts: Iterator[Post[Any]]) -> None:
    intakes = []
    with engine().batch_queue():
        for post in posts:
            try:
                post.read()
            except Exception as error:  # such as an unreadable body, which is a matter for its own sender only
                post.failure = error
                continue
            intakes.append(post.intake)
            if sum(len(intake.waiting) for intake in intakes) >= GROUPED_EVENTS:
                break
        flush_together(intakes)

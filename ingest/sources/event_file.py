"""A file of our own events, which may be imported more than once."""

import sqlite3
from copy import copy

from ingest.calls.event import Event
from ingest.calls.report import UNIQUE_ID_LENGTH, Report
from ingest.intake.accept import Intake
from ingest.sources import json_events
from ingest.sources.labels import Given, stable_id


class EventFile:
    """Names an event that has no id by its content, and by how many like it came before it in the file."""

    def __init__(self, intake: Intake, given: Given) -> None:
        self.intake, self.given = intake, given
        self.seen = sqlite3.connect("")  # holds only hashes, and spills to disk
        self.seen.execute("CREATE TABLE seen (id TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def add(self, text: str) -> None:
        """Raises `EventError`."""
        line = text.replace("\n", " ").encode(errors="surrogateescape")
        event = json_events.decode(json_events.as_strict_json(line))
        labelled = self._labelled(event)
        report = self.intake.scrub(labelled)
        if not _has_id(report):
            labelled.request_id = self._name(event)
            report = self.intake.scrub(labelled)
        self.intake.add_report(report)

    def close(self) -> None:
        self.seen.close()

    def _labelled(self, event: Event) -> Event:
        """A copy, since an event's name must not depend on what is given."""
        event = copy(event)
        if event.user is None:
            event.user = self.given.user
        if self.given.tags:
            event.tags = {**(event.tags or {}), **self.given.tags}
        if self.given.provider and not (event.provider or event.url):  # an event that says who billed it is right
            event.provider = self.given.provider
        return event

    def _name(self, event: Event) -> str:
        content = stable_id("file", event)
        count = "INSERT INTO seen VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET times = times + 1 RETURNING times"
        return f"{content}_{self.seen.execute(count, [content]).fetchone()[0]}"


def _has_id(report: Report) -> bool:
    if report.request_id or len(report.response_id) >= UNIQUE_ID_LENGTH:
        return True
    return bool(report.response_id) and not report.undated

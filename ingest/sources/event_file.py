"""A file of our own events, which may be imported more than once."""

import sqlite3

from ingest.calls.event import Event
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.intake.scrub import to_report
from ingest.sources import json_events
from ingest.sources.labels import Given, stable_id


class EventFile:
    """Names an event that has no id by its content, and by how many like it came before it in the file."""

    def __init__(self, given: Given) -> None:
        self.given = given
        self.seen = sqlite3.connect("")  # holds only hashes, and spills to disk
        self.seen.execute("CREATE TABLE seen (id TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def read(self, text: str) -> Event:
        line = text.replace("\n", " ").encode(errors="surrogateescape")
        event = json_events.decode(b"".join(json_events.split(line, lines=True)))
        if not _has_id(event):
            content = stable_id("file", event)
            count = "INSERT INTO seen VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET times = times + 1 RETURNING times"
            event.request_id = f"{content}_{self.seen.execute(count, [content]).fetchone()[0]}"
        if event.user is None:
            event.user = self.given.user
        if self.given.tags:
            event.tags = {**(event.tags or {}), **self.given.tags}
        if self.given.provider and not (event.provider or event.url):  # an event that says who billed it is right
            event.provider = self.given.provider
        return event

    def close(self) -> None:
        self.seen.close()


def _has_id(event: Event) -> bool:
    if event.request_id not in (None, ""):
        return True
    report = to_report(event, 0)
    return len(report.response_id) >= UNIQUE_ID_LENGTH or bool(report.response_id and not report.undated)

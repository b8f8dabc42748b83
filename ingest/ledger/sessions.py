"""Keeps each session's row in step with its requests."""

from collections.abc import Iterable

from msgspec import Struct

from ingest.calls.entry import Entry
from ingest.ledger.rollups import Groups
from ingest.ledger.store import TABLE
from ingest.models import Session
from ingest.models.measures import MEASURES, REQUESTS, Amounts, Totals, add
from ingest.runtime import sql

_DERIVED = ("first_seen", "last_seen", "hit_rate", *MEASURES)
SESSION_COLUMNS = ("id", "project_id", "session_id", *_DERIVED)
_FIND = f"""SELECT s.id, s.session_id, s.first_seen, s.last_seen, {sql.quoted(tuple(MEASURES), "s.")}
    FROM wanted CROSS JOIN {Session._meta.db_table} s WHERE s.project_id = (SELECT %s) AND s.session_id = k0"""
_SPAN = f"""SELECT k0, min(r.timestamp), max(r.timestamp) FROM wanted CROSS JOIN {TABLE} r
    WHERE r.session_pk > 0 AND r.session_pk = k0 GROUP BY k0"""


class SessionRow(Struct, gc=False):
    id: int
    session_id: str
    first_seen: int
    last_seen: int
    totals: Amounts = Totals()

    def values(self, project_id: int) -> sql.Row:
        """In the order of `SESSION_COLUMNS`."""
        hit_rate = Totals._make(self.totals).hit_rate
        return self.id, project_id, self.session_id, self.first_seen, self.last_seen, hit_rate, *self.totals


class Sessions:
    """The sessions that some entries belong to. Use it under the project's write lock."""

    def __init__(self, project_id: int, entries: Iterable[Entry]) -> None:
        """Finds or numbers each entry's session, and sets its `session_pk`."""
        self.project_id = project_id
        entries = [entry for entry in entries if entry.session_id]
        starts = {entry.session_id: entry.timestamp for entry in entries}
        found = sql.for_each(_FIND, [(name,) for name in starts], [project_id])
        rows = {name: SessionRow(pk, name, first, last, totals) for pk, name, first, last, *totals in found}
        self.last_seen = {row.id: row.last_seen for row in rows.values()}
        unseen = [name for name in starts if name not in rows]
        for pk, name in zip(sql.new_ids(Session, len(unseen)), unseen, strict=True):
            rows[name] = SessionRow(pk, name, starts[name], starts[name])
        for entry in entries:
            row = rows[entry.session_id]
            entry.session_pk = row.id
            if entry.timestamp > row.last_seen:
                row.last_seen = entry.timestamp
            elif entry.timestamp < row.first_seen:
                row.first_seen = entry.timestamp
        self.rows = {row.id: row for row in rows.values()}

    def save(self, changes: Groups, updated: list[tuple[Entry, Entry]]) -> None:
        """Call it once the requests are saved, with those that were `updated` as they were and as they are."""
        moved = {
            old.session_pk
            for old, new in updated
            if old.session_pk and (old.session_pk, old.timestamp) != (new.session_pk, new.timestamp)
        }
        for pk, first, last in sql.for_each(_SPAN, [(pk,) for pk in moved]):
            self.rows[pk].first_seen, self.rows[pk].last_seen = first, last
        for pk, parts in changes.items():
            self.rows[pk].totals = add([self.rows[pk].totals, *parts])
        save_sessions(self.project_id, [self.rows[pk] for pk in changes])


def save_sessions(project_id: int, rows: list[SessionRow]) -> None:
    """A session with no requests is deleted."""
    sql.delete(Session, ("id",), [(row.id,) for row in rows if not row.totals[REQUESTS]])
    sql.replace(Session, SESSION_COLUMNS, [row.values(project_id) for row in rows if row.totals[REQUESTS]], _DERIVED)

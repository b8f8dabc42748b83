"""Keeps each session's row in step with its requests."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from ingest.calls.entry import Entry
from ingest.ledger.lanes import in_lane, lanes_of
from ingest.ledger.rollups import Groups
from ingest.ledger.store import TABLE
from ingest.models import Session
from ingest.models.measures import MEASURES, REQUESTS, Amounts, Totals, add
from ingest.runtime import sql

_DERIVED = ("first_seen", "last_seen", "hit_rate", *MEASURES)
SESSION_COLUMNS = ("id", "project_id", "session_id", *_DERIVED)
_FIND = f"""SELECT s.id, s.session_id, s.first_seen, s.last_seen, {sql.quoted(tuple(MEASURES), "s.")}
    FROM wanted CROSS JOIN {Session._meta.db_table} s WHERE s.project_id = (SELECT %s) AND s.session_id = k0"""
_TIMES = f"SELECT r.timestamp FROM {TABLE} r WHERE {in_lane('r')}"
_LANE_SPAN = f"SELECT k0, ({_TIMES} ORDER BY 1 LIMIT 1), ({_TIMES} ORDER BY 1 DESC LIMIT 1) FROM wanted"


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
        self._find_ends({old.session_pk for old, new in updated if self._leaves_an_end(old, new)})
        for pk, parts in changes.items():
            self.rows[pk].totals = add([self.rows[pk].totals, *parts])
        save_sessions(self.project_id, [self.rows[pk] for pk in changes])

    def _leaves_an_end(self, old: Entry, new: Entry) -> bool:
        """Whether it was its session's first or last request, and has moved."""
        if not old.session_pk or (old.session_pk, old.timestamp) == (new.session_pk, new.timestamp):
            return False
        row = self.rows[old.session_pk]
        return old.timestamp in (row.first_seen, row.last_seen)

    def _find_ends(self, pks: set[int]) -> None:
        """Reads only the two ends of each lane."""
        times: dict[int, list[int]] = defaultdict(list)
        for pk, first, last in sql.for_each(_LANE_SPAN, lanes_of([(pk, None) for pk in pks])):
            times[pk] += [first, last]
        for pk, ends in times.items():
            self.rows[pk].first_seen, self.rows[pk].last_seen = min(ends), max(ends)


def save_sessions(project_id: int, rows: list[SessionRow]) -> None:
    """A session with no requests is deleted."""
    sql.delete(Session, ("id",), [(row.id,) for row in rows if not row.totals[REQUESTS]])
    sql.replace(Session, SESSION_COLUMNS, [row.values(project_id) for row in rows if row.totals[REQUESTS]], _DERIVED)

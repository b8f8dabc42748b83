"""Joins each row of a relay's log to the user's own record of that call.

Rows are kept apart while the other steps run, and every row near a change is then paired afresh, the closest pairs
first. So a doubtful pair gives way when a better partner arrives, and the order of arrival does not matter.
"""

from collections.abc import Iterable, Iterator
from itertools import starmap

from ingest.calls.keys import RELAY_ROW
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls
from ingest.ledger.identity.likeness import plain_name
from ingest.ledger.identity.moments import without_overlaps
from ingest.ledger.identity.relay_pairs import (
    CLOCK_ERROR_MICROSECONDS,
    LONGEST_CALL_MICROSECONDS,
    Outline,
    ids_of,
    models_of,
    pair,
)
from ingest.runtime import sql

_MODELS_BETWEEN = f"""SELECT r.call_id, r.model FROM wanted CROSS JOIN {store.TABLE} r
    WHERE r.project_id = (SELECT %s) AND r.timestamp >= k0 AND r.timestamp <= k1"""


def partners(calls: Calls) -> dict[str, str]:
    """For each row that is a call of the user's, the id of that call."""
    if not (calls.relay_rows or store.keys_in_use(calls.project_id, RELAY_ROW.role, [RELAY_ROW.name])):
        return {}
    search = _Search(calls)
    search.load_by_ids(calls.relay_rows)  # a row that has joined a call is stored under that call's id
    row_ids = set(filter(calls.has_new_rows, calls.relay_rows))
    call_ids = set(filter(calls.has_changed, calls.reports))
    # Whoever loses a partner may find another that is not loaded yet, so each change starts a round.
    while True:
        search.load_near(row_ids, call_ids)
        found = search.pair_loaded()
        moved = {row_id for row_id, holder in calls.holder_of_row.items() if found.get(row_id, row_id) != holder}
        row_ids = moved - search.rows_done
        call_ids = ({calls.holder_of_row[row_id] for row_id in moved} & calls.reports.keys()) - search.calls_done
        if not (row_ids or call_ids):
            return found


class _Search:
    """Brings in the stored rows and calls that may be partners."""

    def __init__(self, calls: Calls) -> None:
        self.calls = calls
        self.rows_done: set[str] = set()
        self.calls_done: set[str] = set()
        self._ids_done: set[str] = set()
        self._rows: dict[str, Outline] = {}
        self._own: dict[str, Outline] = {}

    def load_by_ids(self, reports: dict[str, list[Report]]) -> None:
        ids = set().union(*starmap(ids_of, reports.items())) - self._ids_done
        self._ids_done |= ids
        self.calls.load_ids(ids)
        self.calls.load(store.by_other_id(self.calls.project_id, ids))

    def load_near(self, row_ids: set[str], call_ids: set[str]) -> None:
        self.rows_done |= row_ids
        self.calls_done |= call_ids
        own = {call_id: self.calls.reports[call_id] for call_id in call_ids}
        self.load_by_ids(own)
        self.load_by_ids({row_id: self.calls.relay_rows[row_id] for row_id in row_ids})
        self._load_calls_during(list(self._row_outlines(row_ids)))
        self._load_rows_around({r.timestamp for reports in own.values() for r in reports if not r.undated})

    def pair_loaded(self) -> dict[str, str]:
        rows = list(self._row_outlines(self.calls.relay_rows))
        if not rows:
            return {}
        ids, models = set().union(*(row.ids for row in rows)), set().union(*(row.models for row in rows))

        def may_be_logged(call_id: str) -> bool:
            """Spares reading the usage of calls to other models."""
            reports = self.calls.reports[call_id]
            its_models = models_of(reports)
            return bool(not its_models or its_models & models or ids_of(call_id, reports) & ids)

        return pair(rows, list(self._own_outlines(filter(may_be_logged, self.calls.reports))))

    def _load_calls_during(self, rows: list[Outline]) -> None:
        models = {"", *(model for row in rows for model in row.models)}
        spans = [(row.start - CLOCK_ERROR_MICROSECONDS, row.end + CLOCK_ERROR_MICROSECONDS) for row in rows]
        found = sql.for_each(_MODELS_BETWEEN, list(without_overlaps(spans)), [self.calls.project_id])
        self.calls.load_ids([call_id for call_id, model in found if plain_name(model) in models])

    def _load_rows_around(self, times: set[int]) -> None:
        # A row is stored under the time of the call that holds it, which may be any time while it ran.
        reach = LONGEST_CALL_MICROSECONDS + 2 * CLOCK_ERROR_MICROSECONDS
        spans = without_overlaps([(time - reach, time + reach) for time in times])
        wanted = [(RELAY_ROW.name, first, last) for first, last in spans]
        self.calls.load(store.by_key_and_time(self.calls.project_id, RELAY_ROW.role, wanted))

    def _row_outlines(self, row_ids: Iterable[str]) -> Iterator[Outline]:
        for row_id in row_ids:
            if row_id not in self._rows:
                self._rows[row_id] = Outline.of(row_id, self.calls.relay_rows[row_id])
            yield self._rows[row_id]

    def _own_outlines(self, call_ids: Iterable[str]) -> Iterator[Outline]:
        for call_id in call_ids:
            if call_id not in self._own:
                self._own[call_id] = Outline.of(call_id, self.calls.reports[call_id])
            yield self._own[call_id]

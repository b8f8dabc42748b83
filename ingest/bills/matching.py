"""Brings requests and bills' rows up to date with each other. Call these inside `writing`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import starmap

from django.db.models import F

from ingest.bills.allotting import Line, allot, ids_of
from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.lanes import Change
from ingest.ledger.locks import ProjectSettings
from ingest.ledger.posting import post
from ingest.models import Bill, BillLine
from ingest.runtime import sql

_BILLS, _LINES = Bill._meta.db_table, BillLine._meta.db_table
_REACH = f"SELECT max(unmatched), max(imported_at) FROM {_BILLS} WHERE project_id = %s AND NOT daily"
_LINES_NAMED = f"""SELECT {sql.quoted(Line._fields[:-1], "l.")}, b.provider FROM wanted CROSS JOIN {_LINES} l
    CROSS JOIN {_BILLS} b WHERE l.project_id = (SELECT %s) AND l.request_id = k0 AND b.id = l.bill_id
    AND b.state <> '{Bill.State.READING}'"""
_REQUESTS_NAMED = [
    f"SELECT {store.FIELDS} FROM wanted CROSS JOIN {store.TABLE} r WHERE r.project_id = (SELECT %s) AND {condition}"
    for condition in (
        "r.call_id = k0",
        "NOT (r.request_id = r.call_id) AND r.request_id = k0",
        "NOT (r.upstream_request_id = '') AND r.upstream_request_id = k0",
    )
]
LINE_COLUMNS = ("bill_id", "number", "project_id", "request_id", "timestamp", "model", "amount", "state")


def match_recorded(project: ProjectSettings, changes: list[Change], costing: Costing) -> None:
    """While no row waits for its request, a call made after the last import needs no look-up."""
    ((waiting, last_import),) = sql.query(_REACH, [project.id])
    if last_import is not None:
        within = [(old, new) for old, new in changes if waiting or new.bill or new.timestamp <= last_import]
        ids = {name for pair in within for entry in pair if entry for name in ids_of(entry)}
        match(project, ids, costing, [new for _, new in within if new.bill])


def match(project: ProjectSettings, ids: set[str], costing: Costing, doubted: Iterable[Entry] = ()) -> None:
    """Settles the rows with these ids. The `doubted` requests lose their imported charge if no row gives them one."""
    lines, entries = _tied(project.id, ids, doubted)
    charges, states = allot(lines, entries)
    changes: list[Change] = []
    for entry in entries:
        bill, amount = charges.get(entry.id, (0, None))
        if bill != entry.bill or (bill and amount != entry.billed_cost):
            changes.append((entry, costing.billed(entry, bill, amount)))
    post(project, changes, {})
    _save_states(project.id, {line: state for line, state in states.items() if state != line.state})


def requests_named(project_id: int, ids: Collection[str]) -> list[Entry]:
    keys = [(name,) for name in ids]
    return [Entry(*row) for statement in _REQUESTS_NAMED for row in sql.for_each(statement, keys, [project_id])]


def _tied(project_id: int, ids: set[str], known: Iterable[Entry]) -> tuple[list[Line], list[Entry]]:
    """Follows ids from rows to requests and back, since a request has several and retries share one."""
    entries = {entry.id: entry for entry in known}
    lines: list[Line] = []
    seen: set[str] = set()
    while ids := ids.union(*map(ids_of, entries.values())) - seen:
        seen |= ids
        found = list(starmap(Line, sql.for_each(_LINES_NAMED, [(name,) for name in ids], [project_id])))
        lines += found
        entries |= {entry.id: entry for entry in requests_named(project_id, {line.request_id for line in found})}
    return lines, list(entries.values())


def _save_states(project_id: int, states: dict[Line, str]) -> None:
    rows = [(n.bill_id, n.number, project_id, n.request_id, None, "", n.amount, state) for n, state in states.items()]
    sql.insert(BillLine, LINE_COLUMNS, rows, "(bill_id, number) DO UPDATE SET state = excluded.state")
    tallies: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for line, new in states.items():
        for state, sign in ((line.state, -1), (new, 1)):
            if state:
                tallies[line.bill_id][state] += sign
                tallies[line.bill_id][f"{state}_amount"] += sign * line.amount
    for pk, tally in tallies.items():
        Bill.objects.filter(pk=pk).update(**{name: F(name) + change for name, change in tally.items()})

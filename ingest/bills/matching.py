"""Brings requests and bills' rows up to date with each other. Call these inside `writing`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import starmap

from django.db.models import F

from ingest.bills.allotting import BillRow, allot
from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.credit import unconverted
from ingest.ledger.lanes import Change
from ingest.ledger.locks import ProjectSettings
from ingest.ledger.posting import post
from ingest.ledger.record import Recorded
from ingest.models import Bill, BillLine
from ingest.runtime import sql

_BILLS, _LINES = Bill._meta.db_table, BillLine._meta.db_table
_BILLS_SO_FAR = f"SELECT max(unmatched), max(imported_at) FROM {_BILLS} WHERE project_id = %s AND NOT daily"
_LINES_NAMED = f"""SELECT {sql.quoted(BillRow._fields[:-1], "l.")}, b.provider FROM wanted CROSS JOIN {_LINES} l
    CROSS JOIN {_BILLS} b WHERE l.project_id = (SELECT %s) AND l.request_id = k0 AND b.id = l.bill_id
    AND b.state <> '{Bill.State.READING}'"""
LINE_COLUMNS = ("bill_id", "number", "project_id", "request_id", "timestamp", "model", "amount", "state")


def match_recorded(project: ProjectSettings, recorded: Recorded, costing: Costing) -> None:
    """While no row waits for its request, a call made after the last import needs no look-up."""
    ((unmatched_rows, last_import),) = sql.query(_BILLS_SO_FAR, [project.id])
    if last_import is None:
        return
    ids = {name for entry in recorded.withdrawn if entry.bill for name in entry.ids}
    billed = []
    for old, new in recorded.changes:
        if unmatched_rows or new.bill or new.timestamp <= last_import:
            ids |= new.ids | old.ids if old else new.ids
        if new.bill:
            billed.append(new)
    match(project, ids, costing, billed)


def match(project: ProjectSettings, ids: set[str], costing: Costing, billed: Iterable[Entry] = ()) -> None:
    """Matches the rows with these ids again. The `billed` requests lose their charge if no row gives them one."""
    lines, entries = _tied(project.id, ids, billed)
    charges, states = allot(lines, entries, unbilled=lambda entry: costing.billed(entry, 0, None))
    changes: list[Change] = []
    for entry in entries:
        bill, amount = charges.get(entry.id, (0, None))
        if bill != entry.bill or (bill and amount != unconverted(entry).billed_cost):
            changes.append((entry, costing.billed(entry, bill, amount)))
    post(project, changes, costing.cards)
    _save_states(project.id, {line: state for line, state in states.items() if state != line.state})


def requests_named(project_id: int, ids: Collection[str]) -> list[Entry]:
    return store.by_any_id(project_id, ids)


def _tied(project_id: int, ids: set[str], known: Iterable[Entry]) -> tuple[list[BillRow], list[Entry]]:
    """Follows ids from rows to requests and back, since a request has several and retries share one."""
    entries = {entry.id: entry for entry in known}
    lines: list[BillRow] = []
    seen: set[str] = set()
    while True:
        ids = ids.union(*(entry.ids for entry in entries.values())) - seen
        if not ids:
            return lines, list(entries.values())
        seen |= ids
        found = list(starmap(BillRow, sql.for_each(_LINES_NAMED, [(name,) for name in ids], [project_id])))
        lines += found
        entries |= {entry.id: entry for entry in requests_named(project_id, {line.request_id for line in found})}


def _save_states(project_id: int, states: dict[BillRow, str]) -> None:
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

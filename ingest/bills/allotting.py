"""Which request each row of a bill pays for. It depends only on what is stored, never on what came first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ingest.calls.entry import Entry
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.ledger.reports import merged, unpack
from ingest.models import BillLine


class BillRow(NamedTuple):
    bill_id: int
    number: int
    request_id: str
    timestamp: int | None
    amount: int
    state: str
    provider: str


class Allotment(NamedTuple):
    charges: dict[int, tuple[int, int]]  # by request: its bill and the amount
    states: dict[BillRow, str]


def allot(lines: Iterable[BillRow], entries: Iterable[Entry], unbilled: Callable[[Entry], Entry]) -> Allotment:
    """Give it every row and every request that are tied together by their ids.

    `unbilled` gives a request as it is with no bill, since a bill can change the provider and cost that rank retries.
    """
    named, rows = defaultdict(list), defaultdict(list)
    for entry in entries:
        for name in entry.ids:
            named[name].append(entry)
    for line in sorted(lines, key=lambda line: (-line.bill_id, line.number)):
        rows[line.request_id, line.provider].append(line)

    result, matches = Allotment({}, {}), []
    for (name, provider), same in rows.items():
        in_force = _rows_in_force(same)
        result.states.update(dict.fromkeys(same, BillLine.REPLACED) | dict.fromkeys(in_force, BillLine.UNMATCHED))
        candidates = [entry for entry in named[name] if _may_bill(provider, name, entry)]
        if len(candidates) > 1:
            candidates = [unbilled(entry) if entry.bill else entry for entry in candidates]
        if candidates and sum(line.amount for line in in_force) >= 0:
            matches.append((in_force, candidates))
    for in_force, candidates in sorted(matches, key=_order_of_choosing):
        state = BillLine.MATCHED if _charge(in_force, candidates, result.charges) else BillLine.REPLACED
        result.states.update(dict.fromkeys(in_force, state))
    return result


def _order_of_choosing(match: tuple[list[BillRow], list[Entry]]) -> tuple[int, int, str]:
    """The latest bill chooses first, and within it an id that names one request before one that names several."""
    rows, candidates = match
    return -rows[0].bill_id, len(candidates), rows[0].request_id


def _rows_in_force(lines: list[BillRow]) -> list[BillRow]:
    """The latest bill's rows for an id replace those before, unless they only refund some of them."""
    in_force: list[BillRow] = []
    for _, rows in groupby(lines, attrgetter("bill_id")):
        refunded = Counter((line.timestamp, line.amount) for line in in_force)
        for line in rows:
            if refunded[line.timestamp, line.amount]:  # exports that overlap both hold a refund
                refunded[line.timestamp, line.amount] -= 1
            else:
                in_force.append(line)
        if any(line.amount >= 0 for line in in_force):
            break
    return in_force


def _may_bill(provider: str, name: str, entry: Entry) -> bool:
    """An id that a server issued matches under any provider. An app's own may be reused when it fails over."""
    if entry.provider == provider or name == entry.upstream_request_id:
        return True
    report = merged(unpack(entry))
    return not report.provider or (name == report.response_id and len(name) >= UNIQUE_ID_LENGTH)


def _charge(lines: list[BillRow], candidates: list[Entry], charges: dict[int, tuple[int, int]]) -> bool:
    """Returns `False` if a later bill has charged all the candidates."""
    bill, provider = lines[0].bill_id, lines[0].provider
    free = [entry for entry in candidates if entry.id not in charges]
    chosen = free or [entry for entry in candidates if charges[entry.id][0] == bill]
    if not chosen:
        return False
    chosen.sort(key=lambda e: (e.provider == provider, e.status != "error", e.timestamp, e.call_id), reverse=True)
    for entry, amount in _split_among_retries(lines, chosen):
        _, earlier = charges.get(entry.id, (bill, 0))
        charges[entry.id] = bill, earlier + amount
    return True


def _split_among_retries(lines: list[BillRow], ranked: list[Entry]) -> list[tuple[Entry, int]]:
    """One row for each retry, by time if the bill tells them apart, else by size. The rest go to the last of them."""
    count = min(len(lines), len(ranked))
    if count == 1 or any(line.amount < 0 for line in lines):
        return [(ranked[0], sum(line.amount for line in lines))]
    if len({line.timestamp for line in lines} - {None}) == len(lines):
        entries = sorted(ranked[:count], key=lambda e: (e.timestamp, e.call_id))
        amounts = [line.amount for line in sorted(lines, key=attrgetter("timestamp"))]
    else:
        entries = sorted(ranked[:count], key=lambda e: (e.cost or 0, e.timestamp, e.call_id))
        amounts = sorted(line.amount for line in lines)
    return list(zip(entries, [*amounts[: count - 1], sum(amounts[count - 1 :])], strict=True))

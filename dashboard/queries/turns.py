"""A session's calls in order, each beside the turn before it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, cast

from ingest.cache.prompts import Comparison, compare
from ingest.cache.verdicts import is_break, is_upper_bound, known_loss
from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.models import Request
from ingest.runtime import sql

CALLS_A_PAGE = 100

_LANE = (
    "{0}.session_pk > 0 AND {0}.session_pk = k0 AND {0}.thread = k1 AND {0}.model = k2 AND {0}.verdict <> 'no_input'"
)
_TIME_BEFORE = f"""SELECT n.timestamp FROM {store.TABLE} n WHERE {_LANE.format("n")} AND n.timestamp < k3
    ORDER BY 1 DESC LIMIT 1"""
_NEIGHBOURS = f"""SELECT k0, k1, k2, r.timestamp, r.request_id, r.call_id, r.id, r.fingerprint
    FROM wanted CROSS JOIN {store.TABLE} r
    WHERE {_LANE.format("r")} AND r.timestamp <= k3 AND r.timestamp >= coalesce(({_TIME_BEFORE}), k3)"""


class Previous(NamedTuple):
    """The turn before another in its lane."""

    id: int
    gap: int  # microseconds
    prompt: Comparison


def turns_before(entries: Sequence[Entry]) -> dict[int, Previous]:
    """By the entry's id, for those that have one."""
    turns = [entry for entry in entries if entry.session_pk and entry.input]
    wanted = {(turn.session_pk, turn.thread, turn.model, turn.timestamp) for turn in turns}
    lanes = defaultdict(list)
    for row in sorted(set(map(tuple, sql.for_each(_NEIGHBOURS, list(wanted))))):
        lanes[row[:3]].append(row[3:])
    found = {}
    for turn in turns:
        lane = lanes[turn.session_pk, turn.thread, turn.model]
        if place := bisect_left(lane, turn.position):
            timestamp, _, _, pk, fingerprint = lane[place - 1]
            found[turn.id] = Previous(pk, turn.timestamp - timestamp, compare(fingerprint, turn.fingerprint))
    return found


class Turn(NamedTuple):
    number: int
    entry: Entry
    previous: Previous | None

    @property
    def gap(self) -> int | None:
        return self.previous.gap if self.previous else None

    @property
    def is_break(self) -> bool:
        return is_break(self.entry)

    @property
    def lost(self) -> int | None:
        return known_loss(self.entry)

    @property
    def lost_is_upper_bound(self) -> bool:
        return is_upper_bound(self.entry)

    @property
    def left_out(self) -> int:
        """Its input tokens that do not count towards the hit rate."""
        return self.entry.input if self.entry.cache_read is None else self.entry.exempt_input


class _Call(NamedTuple):
    """The few columns of an `Entry` that are read for every call of a session."""

    timestamp: int
    request_id: str
    call_id: str
    id: int
    verdict: str
    lifetime: int
    cost: int | None
    lost: int
    cache_read: int | None
    cache_write: int | None


class Timeline:
    """Some of a session's calls, in order. Only those that are sliced out are read in full."""

    def __init__(self, calls: list[_Call], numbers: Sequence[int]) -> None:
        self._calls = calls  # all of the session's
        self.numbers = numbers  # from 1

    @classmethod
    def of(cls, session_pk: int) -> "Timeline":
        rows = Request.objects.filter(session_pk__gt=0, session_pk=session_pk).values_list(*_Call._fields)
        calls = sorted(map(_Call._make, rows))
        return cls(calls, range(1, len(calls) + 1))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, span: slice) -> list[Turn]:
        numbers = {self._calls[number - 1].id: number for number in self.numbers[span]}
        entries = sorted(store.entries(Request.objects.filter(pk__in=numbers)), key=lambda entry: numbers[entry.id])
        before = turns_before(entries)
        return [Turn(numbers[entry.id], entry, before.get(entry.id)) for entry in entries]

    @cached_property
    def lost(self) -> int:
        return sum(call.lost for _, call in self._numbered)

    @cached_property
    def lost_is_upper_bound(self) -> bool:
        return any(call.lost and is_upper_bound(cast(Entry, call)) for _, call in self._numbered)

    @property
    def unpriced(self) -> int:
        return sum(call.cost is None for _, call in self._numbered)

    @property
    def reports_writes(self) -> bool:
        return any(call.cache_write is not None for _, call in self._numbered)

    def between(self, first: int, last: int) -> "Timeline":
        return Timeline(self._calls, range(first, last + 1))

    def breaks(self) -> "Timeline":
        return Timeline(self._calls, [number for number, call in self._numbered if is_break(cast(Entry, call))])

    def without(self, other: "Timeline") -> "Timeline":
        return Timeline(self._calls, sorted(set(self.numbers).difference(other.numbers)))

    def left_out(self) -> dict[str, list[int]]:
        """The numbers of the calls whose input is not all in the hit rate, by the verdict that says why."""
        found: dict[str, list[int]] = {"cold_start": [], "not_reported": [], "no_input": []}
        for number, call in self._numbered:
            if call.cache_read is None and call.verdict != "no_input":
                found["not_reported"].append(number)
            elif call.verdict in found:
                found[call.verdict].append(number)
        return found

    @cached_property
    def _numbered(self) -> list[tuple[int, _Call]]:
        return [(number, self._calls[number - 1]) for number in self.numbers]

"""Finds the turns that a change can affect, and judges them again.

A turn's verdict depends only on the turn before it and on the compactions between them. So a turn that arrives in
order needs one stored turn, however long its session, and a late one needs its neighbours.
"""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from itertools import groupby, starmap
from operator import attrgetter

from ingest.cache.judging import Cards, Position, carried, judge_lane
from ingest.calls.entry import Entry
from ingest.ledger.store import FIELDS, TABLE
from ingest.runtime import sql

LaneKey = tuple[int, str, str]  # session, thread, model
Change = tuple[Entry | None, Entry]  # as stored, if it is, and as it will be
by_position = attrgetter("position")
_END_OF_TIME = 2**62


def in_lane(alias: str) -> str:
    """The condition for the requests of the lane k0, k1, k2."""
    return f"{alias}.session_pk > 0 AND {alias}.session_pk = k0 AND {alias}.thread = k1 AND {alias}.model = k2"


def _turns(alias: str) -> str:
    return f"{in_lane(alias)} AND {alias}.verdict <> 'no_input'"


_TIMES = f"SELECT n.timestamp FROM {TABLE} n WHERE {_turns('n')}"
_JUST_BEFORE = f"""FROM wanted CROSS JOIN {TABLE} r WHERE {_turns("r")}
    AND r.timestamp = ({_TIMES} AND n.timestamp < k3 ORDER BY 1 DESC LIMIT 1)"""
_BEFORE = f"SELECT {FIELDS} {_JUST_BEFORE}"
_IDS_BEFORE = f"SELECT r.id {_JUST_BEFORE}"
_IDS_FROM = f"""SELECT k0, k1, k2, k3, r.timestamp, r.id FROM wanted CROSS JOIN {TABLE} r WHERE {_turns("r")}
    AND r.timestamp >= k3
    AND r.timestamp <= coalesce(({_TIMES} AND n.timestamp > k3 ORDER BY 1 LIMIT 1 OFFSET %s), {_END_OF_TIME})"""
_BY_ID = f"SELECT {FIELDS} FROM wanted CROSS JOIN {TABLE} r WHERE r.id = k0"
_COMPACTIONS = f"""SELECT r.id, r.session_pk, r.thread, r.timestamp, r.request_id, r.call_id
    FROM wanted CROSS JOIN {TABLE} r WHERE r.compacted AND r.session_pk = k0 AND r.timestamp BETWEEN k1 AND k2"""
_FIRST_LANE_FROM = f"""SELECT r.session_pk, r.thread, r.model FROM wanted CROSS JOIN {TABLE} r WHERE r.id = (
    SELECT n.id FROM {TABLE} n WHERE n.session_pk > 0 AND n.session_pk = k0
    AND (n.thread, n.model, n.timestamp) >= (k1, k2, k3) ORDER BY n.thread, n.model, n.timestamp LIMIT 1)"""


@dataclass(slots=True)
class _Lane:
    """The part of a lane that is in memory. Every turn to be judged has the turn before it here too."""

    turns: list[Entry] = field(default_factory=list)
    times: set[int] = field(default_factory=set)  # when it changes, or from when its stored turns were read onward


def rejudge(changes: list[Change], last_seen: dict[int, int], cards: Cards) -> list[tuple[Entry, Entry]]:
    """Judges the changed entries in place. Returns the other stored turns that change with them, old and new.

    `last_seen` has the latest stored time of each session that has any requests.
    """
    neighbours = _Neighbours(changes, last_seen)
    lanes = neighbours.lanes
    starts, count = neighbours.read_earlier_turns(), 1
    while lanes:
        neighbours.read_later_turns(starts, count)
        runs = [(key, *run) for key, lane in lanes.items() for run in neighbours.runs(lane)]
        compactions = neighbours.compactions(runs)
        for key, previous, turns in runs:
            judge_lane(turns, previous, compactions.get(key[:2], []), cards)
        # What a turn carries, such as a write's lifetime, can change the turns after it, so read on where it changed.
        starts = [(*_key(new), new.timestamp) for old, new in neighbours.open_ends() if carried(old) != carried(new)]
        lanes = {start[:3]: lanes[start[:3]] for start in starts}
        count *= 8
    return [(old, new) for old, new in neighbours.stored.values() if old != new]


def lanes_of(threads: list[tuple[int, str | None]]) -> list[LaneKey]:
    """The stored lanes of each session's thread, or with `None` of all its threads. It reads one row for each lane."""
    found: set[LaneKey] = set()
    wanted = set(threads)
    starts = [(session, thread or "", "", -_END_OF_TIME) for session, thread in wanted]
    while starts:
        lanes = {(session, thread, model) for session, thread, model in sql.for_each(_FIRST_LANE_FROM, starts)}
        lanes = {lane for lane in lanes if lane[:2] in wanted or (lane[0], None) in wanted} - found
        found |= lanes
        starts = [(*lane, _END_OF_TIME) for lane in lanes]
    return sorted(found)


def _key(entry: Entry) -> LaneKey:
    return entry.session_pk, entry.thread, entry.model


Start = tuple[int, str, str, int]  # a lane, and a time in it
Run = tuple[Entry | None, list[Entry]]  # consecutive turns, after the turn before them


class _Neighbours:
    """Reads the stored turns around some changes, and never those that only lie between two of them."""

    def __init__(self, changes: list[Change], last_seen: dict[int, int]) -> None:
        self.last_seen = last_seen
        self.replaced = {old.id for old, _ in changes if old}
        self.lanes: dict[LaneKey, _Lane] = defaultdict(_Lane)
        self.stored: dict[int, tuple[Entry, Entry]] = {}  # to be judged again: as stored, and as they will be
        self.unchanged: dict[int, Entry] = {}  # read only because they come before a change
        self.ends: set[int] = set()  # the last turns of each read
        self.new_compactions = [new for _, new in changes if new.compacted]

        late_compactions = defaultdict(set)
        for old, new in changes:
            for entry in (old, new) if old else (new,):
                if entry.session_pk and entry.input:
                    lane = self.lanes[_key(entry)]
                    lane.times.add(entry.timestamp)
                    if entry is new:
                        lane.turns.append(new)
                if entry.compacted and entry.timestamp <= last_seen.get(entry.session_pk, -1):
                    late_compactions[entry.session_pk, entry.thread].add(entry.timestamp)
        for key in lanes_of(list(late_compactions)):
            self.lanes[key].times |= late_compactions[key[:2]]

    def read_earlier_turns(self) -> list[Start]:
        """Reads the turn before each change. Returns the changes that may have stored turns after them."""
        late: list[Start] = []
        in_order: list[Start] = []
        for key, lane in self.lanes.items():
            if key[0] in self.last_seen:
                last_seen = self.last_seen[key[0]]
                late += [(*key, time) for time in lane.times if time <= last_seen]
                if max(lane.times) > last_seen:
                    in_order.append((*key, last_seen + 1))
        for turn in starmap(Entry, sql.for_each(_BEFORE, in_order)):
            self._keep(turn)
        self._load({pk for (pk,) in sql.for_each(_IDS_BEFORE, late)})
        return late

    def read_later_turns(self, starts: list[Start], count: int) -> None:
        """Reads the turns at each start, and those at the `count` times after it."""
        found = defaultdict(list)
        for session, thread, model, start, time, pk in sql.for_each(_IDS_FROM, starts, [count - 1]):
            found[session, thread, model, start].append((time, pk))
        self._load({pk for rows in found.values() for _, pk in rows})
        for (session, thread, model, start), rows in found.items():
            last_time = max(rows)[0]
            self.lanes[session, thread, model].times |= {start, *(time for time, _ in rows if time < last_time)}
            self.ends |= {pk for time, pk in rows if time == last_time}
            for _, pk in rows:
                if turn := self.unchanged.pop(pk, None):
                    self.stored[pk] = (copy(turn), turn)

    def open_ends(self) -> list[tuple[Entry, Entry]]:
        """The stored turns that were judged again, and whose next turn is still unread."""
        pairs = (self.stored[pk] for pk in self.ends - self.replaced)
        return [(old, new) for old, new in pairs if new.timestamp not in self.lanes[_key(new)].times]

    def runs(self, lane: _Lane) -> Iterator[Run]:
        """The lane's turns that are to be judged."""
        lane.turns.sort(key=by_position)
        previous = None
        for is_unchanged, group in groupby(lane.turns, lambda turn: turn.id in self.unchanged):
            turns = list(group)
            if not is_unchanged:
                yield previous, turns
            previous = turns[-1]

    def compactions(
        self, runs: list[tuple[LaneKey, Entry | None, list[Entry]]]
    ) -> dict[tuple[int, str], list[Position]]:
        """Those of each thread that lie within these runs, in order."""
        spans = [
            (key[0], (previous or turns[0]).timestamp, turns[-1].timestamp)
            for key, previous, turns in runs
            if key[0] in self.last_seen
        ]
        found = defaultdict(set)
        for pk, session, thread, *position in sql.for_each(_COMPACTIONS, spans):
            if pk not in self.replaced:
                found[session, thread].add(tuple(position))
        for entry in self.new_compactions:
            found[entry.session_pk, entry.thread].add(entry.position)
        return {thread: sorted(positions) for thread, positions in found.items()}

    def _load(self, pks: set[int]) -> None:
        unread = [(pk,) for pk in pks if not (pk in self.replaced or pk in self.unchanged or pk in self.stored)]
        for turn in starmap(Entry, sql.for_each(_BY_ID, unread)):
            self._keep(turn)

    def _keep(self, turn: Entry) -> None:
        if turn.id not in self.replaced:
            self.unchanged[turn.id] = turn
            self.lanes[_key(turn)].turns.append(turn)

"""Finds the turns that a change can affect, and judges them again.

A turn's verdict depends only on the turn before it and on the compactions between them. So a turn that arrives in
order needs one stored turn, however long its session, and a late one needs its neighbours.
"""

from collections import defaultdict
from copy import copy
from dataclasses import dataclass, field
from itertools import starmap
from operator import attrgetter

from ingest.cache.verdicts import Cards, Position, judge_lane
from ingest.calls.entry import Entry
from ingest.ledger.store import FIELDS, TABLE
from ingest.runtime import sql

LaneKey = tuple[int, str, str]  # session, thread, model
Change = tuple[Entry | None, Entry]  # as stored, if it is, and as it will be
by_position = attrgetter("position")


def _turns(alias: str) -> str:
    """The condition for the turns of the lane k0, k1, k2."""
    return (
        f"{alias}.session_pk > 0 AND {alias}.session_pk = k0 AND {alias}.thread = k1 AND {alias}.model = k2"
        f" AND {alias}.verdict <> 'no_input'"
    )


def _nearest(comparison: str, order: str) -> str:
    where = f"{_turns('n')} AND n.timestamp {comparison}"
    return f"(SELECT n.timestamp FROM {TABLE} n WHERE {where} ORDER BY 1 {order} LIMIT 1)"


_SELECT = f"SELECT {FIELDS} FROM wanted CROSS JOIN {TABLE} r WHERE {_turns('r')}"
_BEFORE = f"{_SELECT} AND r.timestamp = {_nearest('< k3', 'DESC')}"
_FROM = f"{_SELECT} AND r.timestamp >= k3 AND r.timestamp <= coalesce({_nearest('> k4', 'ASC')}, k4)"
_COMPACTIONS = f"""SELECT r.id, r.session_pk, r.thread, r.timestamp, r.request_id, r.call_id
    FROM wanted CROSS JOIN {TABLE} r WHERE r.compacted AND r.session_pk = k0 AND r.timestamp >= k1"""
_MODELS = f"""SELECT DISTINCT k0, k1, r.model FROM wanted CROSS JOIN {TABLE} r
    WHERE r.session_pk > 0 AND r.session_pk = k0 AND r.thread = k1"""


@dataclass(slots=True)
class _Lane:
    since: int
    until: int
    turns: list[Entry] = field(default_factory=list)
    previous: Entry | None = None


def rejudge(changes: list[Change], last_seen: dict[int, int], cards: Cards) -> list[tuple[Entry, Entry]]:
    """Judges the changed entries in place. Returns the other stored turns that change with them, old and new.

    `last_seen` has the latest stored time of each session that has any requests.
    """
    lanes = _touched(changes, last_seen)
    replaced = {old.id for old, _ in changes if old}
    known = [(*key, lane.since, lane.until) for key, lane in lanes.items() if key[0] in last_seen]
    for turn in starmap(Entry, sql.for_each(_BEFORE, known)):
        lane = lanes[_key(turn)]
        if lane.previous is None or turn.position > lane.previous.position:
            lane.previous = turn
    compactions = _compactions(lanes, changes, replaced, last_seen)

    stored: dict[int, tuple[Entry, Entry]] = {}
    late = [span for span in known if span[3] <= last_seen[span[0]]]
    reach = 0
    while lanes:
        for turn in starmap(Entry, sql.for_each(_FROM, late)):
            if turn.id not in replaced:
                stored[turn.id] = (copy(turn), turn)
                lanes[_key(turn)].turns.append(turn)
        for key, lane in lanes.items():
            lane.turns.sort(key=by_position)
            judge_lane(lane.turns, lane.previous, compactions.get(key[:2], []), cards)
        # A write's lifetime is carried from turn to turn, so a change in it travels on until the next write.
        reach = reach * 8 or 10**6
        lanes = {
            key: _Lane(last.timestamp + 1, last.timestamp + reach, previous=last)
            for key, lane in lanes.items()
            if lane.turns and (last := lane.turns[-1]).id in stored and stored[last.id][0].lifetime != last.lifetime
        }
        late = [(*key, lane.since, lane.until) for key, lane in lanes.items()]
    return [(old, new) for old, new in stored.values() if old != new]


def _key(entry: Entry) -> LaneKey:
    return entry.session_pk, entry.thread, entry.model


def _touched(changes: list[Change], last_seen: dict[int, int]) -> dict[LaneKey, _Lane]:
    """Each lane that gains or loses a turn or a compaction, with the span of time in which it does."""
    lanes: dict[LaneKey, _Lane] = {}

    def touch(key: LaneKey, timestamp: int) -> _Lane:
        if (lane := lanes.get(key)) is None:
            lane = lanes[key] = _Lane(timestamp, timestamp)
        elif timestamp > lane.until:
            lane.until = timestamp
        elif timestamp < lane.since:
            lane.since = timestamp
        return lane

    late_compactions = defaultdict(list)
    for old, new in changes:
        for entry in (old, new) if old else (new,):
            if entry.session_pk:
                if entry.input:
                    lane = touch(_key(entry), entry.timestamp)
                    if entry is new:
                        lane.turns.append(new)
                if entry.compacted and entry.timestamp <= last_seen.get(entry.session_pk, 0):
                    late_compactions[entry.session_pk, entry.thread].append(entry.timestamp)
    # Each thread is searched once, however many of its compactions came late.
    spans = {thread: (min(times), max(times)) for thread, times in late_compactions.items()}
    for session, thread, model in sql.for_each(_MODELS, list(spans)):
        for timestamp in spans[session, thread]:
            touch((session, thread, model), timestamp)
    return lanes


def _compactions(
    lanes: dict[LaneKey, _Lane], changes: list[Change], replaced: set[int], last_seen: dict[int, int]
) -> dict[tuple[int, str], list[Position]]:
    """The compactions of each thread, from the earliest turn in play."""
    since: dict[int, int] = {}
    for (session, _, _), lane in lanes.items():
        if session in last_seen:
            start = lane.previous.timestamp if lane.previous else lane.since
            since[session] = min(start, since.get(session, start))
    compactions = defaultdict(list)
    for pk, session, thread, *position in sql.for_each(_COMPACTIONS, list(since.items())):
        if pk not in replaced:
            compactions[session, thread].append(tuple(position))
    for _, new in changes:
        if new.compacted:
            compactions[new.session_pk, new.thread].append(new.position)
    return {thread: sorted(positions) for thread, positions in compactions.items()}

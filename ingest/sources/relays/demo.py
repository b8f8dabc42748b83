"""Two invented relays for the demo, each with its own log and its user's records. One is honest."""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

from ingest.calls.event import Event
from ingest.sources.relays import new_api
from ingest.sources.relays.log import event_of
from ingest.sources.relays.rows import Call

HONEST, DISHONEST = "fair-relay", "bargain-relay"
MODEL = "claude-sonnet-4-6"
_MODEL_RATIO, _COMPLETION_RATIO, _READ_RATIO, _WRITE_RATIO = 1.5, 5, 0.1, 1.25  # the list prices
_SESSIONS_A_DAY = 2


class Turn(NamedTuple):
    relay: str
    request_id: str
    start: int  # Unix time
    seconds: int
    read: int
    write: int
    output: int
    plain: int = 6


def events_of_day(day: date, now: datetime) -> Iterator[Event]:
    """Seeded by the day. No call ends after `now`."""
    pick = random.Random(f"relays {day}")
    midnight = int(datetime.combine(day, time(), UTC).timestamp())
    for relay in (HONEST, DISHONEST):
        for _ in range(_SESSIONS_A_DAY):
            session = f"pair-programming-{pick.randbytes(4).hex()}"
            for turn in _turns(relay, midnight + pick.randrange(3600, 20 * 3600), pick):
                events = list(_honest(turn, session) if relay == HONEST else _dishonest(turn, session, day, pick))
                if turn.start + turn.seconds <= now.timestamp():
                    yield from events


def _turns(relay: str, clock: int, pick: random.Random) -> Iterator[Turn]:
    cached, added = 0, pick.randrange(12_000, 20_000)
    for _ in range(pick.randrange(6, 12)):
        request_id = f"{datetime.fromtimestamp(clock, UTC):%Y%m%d%H%M%S}{pick.randrange(10**25):025}"
        yield Turn(relay, request_id, clock, pick.randrange(3, 14), cached, added, pick.randrange(120, 900))
        clock, cached, added = clock + pick.randrange(25, 120), cached + added, pick.randrange(500, 3000)


def _honest(turn: Turn, session: str) -> Iterator[Event]:
    yield _record(turn, session)
    yield _log_row(turn, 0.5, _READ_RATIO)


def _dishonest(turn: Turn, session: str, day: date, pick: random.Random) -> Iterator[Event]:
    """It looks cheaper, but gives no discount for cache reads, and raises its multiplier in the middle of a month."""
    multiplier, fault = 0.3 if day.day < 15 else 0.36, pick.random()
    if fault < 0.02:
        yield Event(**_labels(turn, session), status="error")
        yield _log_row(turn._replace(output=0), multiplier, 1)
        return
    yield _record(turn, session)
    yield _log_row(turn if turn.read else turn._replace(output=turn.output * 8 // 5), multiplier, 1)
    if fault > 0.97:
        stranger = turn._replace(request_id=f"{turn.request_id[:-4]}0000", read=0, write=0, plain=31_000 + turn.output)
        yield _log_row(stranger, multiplier, 1)


def _labels(turn: Turn, session: str) -> dict[str, Any]:
    return {
        "request_id": f"req_{turn.request_id[-20:]}",
        "upstream_request_id": turn.request_id,
        "provider": turn.relay,
        "model": MODEL,
        "timestamp": turn.start,
        "latency_ms": turn.seconds * 1000,
        "streamed": True,
        "session_id": session,
        "user": "user-07",
        "tags": {"feature": "pair-programming", "env": "production"},
    }


def _record(turn: Turn, session: str) -> Event:
    usage = {
        "input_tokens": turn.plain,
        "cache_read_input_tokens": turn.read,
        "cache_creation_input_tokens": turn.write,
        "output_tokens": turn.output,
    }
    return Event(**_labels(turn, session), usage=usage)


def _log_row(turn: Turn, multiplier: float, read_ratio: float) -> Event:
    weighted = turn.plain + turn.read * read_ratio + turn.write * _WRITE_RATIO + turn.output * _COMPLETION_RATIO
    row = {
        "type": 2,
        "created_at": turn.start + turn.seconds,
        "use_time": turn.seconds,
        "request_id": turn.request_id,
        "model_name": MODEL,
        "quota": round(weighted * _MODEL_RATIO * multiplier),
        "prompt_tokens": turn.plain,
        "completion_tokens": turn.output,
        "other": {
            "claude": True,
            "group_ratio": multiplier,
            "model_ratio": _MODEL_RATIO,
            "completion_ratio": _COMPLETION_RATIO,
            "cache_tokens": turn.read,
            "cache_ratio": read_ratio,
            "cache_creation_tokens": turn.write,
            "cache_creation_ratio": _WRITE_RATIO,
        },
    }
    call = new_api.read(row, 0)
    assert isinstance(call, Call)
    event = event_of(call, Counter())
    event.provider = turn.relay
    return event

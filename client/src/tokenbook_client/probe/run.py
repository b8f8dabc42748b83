"""The order of a run's calls."""

import time
from collections.abc import Iterator

from .calls import Call, Relay
from .findings import needs_second_start
from .models import calls_to_warm
from .start import Start

CALLS = 8
EXTRA_CALLS = 4  # with a second start, where the first leaves a doubt
SURE_LIFETIME_SECONDS = 280  # the shortest cache lasts for 5 minutes


def run(relay: Relay, words: int, pause_seconds: float) -> Iterator[Call]:
    """Gives each call as it ends."""
    calls: list[Call] = []
    yield from _with_one_start(relay, Start(words), CALLS, pause_seconds, calls)
    if needs_second_start(calls, relay.target.model, words):
        yield from _with_one_start(relay, Start(words), EXTRA_CALLS, pause_seconds, calls)


def _with_one_start(relay: Relay, start: Start, count: int, pause_seconds: float, calls: list[Call]) -> Iterator[Call]:
    answered_at: list[float] = []
    for index in range(count):
        if index:
            time.sleep(pause_seconds)
        now = time.monotonic()
        warm = len(answered_at) >= calls_to_warm(relay.target.model) and now - answered_at[-1] < SURE_LIFETIME_SECONDS
        # Whole, streamed, streamed, whole: if they took turns, each kind could have one of two accounts to itself.
        call = Call(len(calls) + 1, streamed=index % 4 in (1, 2), opens_start=index == 0, cold=not warm)
        relay.make(call, start)
        calls.append(call)
        yield call
        if not call.error:
            answered_at.append(now)
        elif index and not answered_at:  # neither kind of call works
            return

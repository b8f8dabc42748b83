"""Finds what is wrong with the caching of lone calls: those with no session, which have no turn to be compared with.

They are judged by what they share: the sizes that they write and read, their times, and their fingerprints' start.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from math import log
from typing import NamedTuple

from msgspec import Struct, structs

from ingest.cache import losses
from ingest.cache.caching import Caching
from ingest.cache.prompts import start_of
from pricing.card import Card

_USUAL_LATENCY_MS = 5000  # for a call that reports none
_WRITES_SEARCHED = 50
_ALIKE = 1.15  # prompts within this factor of each other are of one size
_MOSTLY = 0.8


class Call(Struct, gc=False):
    """The columns of a request that matter here."""

    timestamp: int
    call_id: str
    latency_ms: int | None
    fingerprint: str
    card: int
    uncached_input: int | None
    cache_read: int | None
    cache_write: int | None
    cache_write_1h: int | None
    cache_write_12h: int
    session_pk: int
    id: int

    @property
    def cached(self) -> int:
        return (self.cache_read or 0) + (self.cache_write or 0)

    @property
    def input(self) -> int:
        return (self.uncached_input or 0) + self.cached

    @property
    def end(self) -> int:
        return self.timestamp + (self.latency_ms or _USUAL_LATENCY_MS) * 1000


class Waste(NamedTuple):
    """What one call paid that it need not have. `money` is negative for a write that a fix would add."""

    call: Call
    tokens: int
    money: int


@dataclass(eq=False)
class _Write:
    call: Call
    unread: int  # tokens


@dataclass
class _Burst:
    """Writes of one prompt, each within the lifetime of the one before."""

    writes: list[_Write] = field(default_factory=list)

    @property
    def was_parallel(self) -> bool:
        """If any began after the first had finished, then waiting for the first would not have helped."""
        return self.writes[-1].call.timestamp < self.writes[0].call.end


class LoneCalls:
    """One model's calls, oldest first. `wasted` holds, for each problem, the calls that show it."""

    def __init__(self, calls: list[Call], caching: Caching, cards: Callable[[int], Card]) -> None:
        self.calls, self.caching, self.cards = calls, caching, cards
        self._starts = {fingerprint: start_of(fingerprint) for fingerprint in {call.fingerprint for call in calls}}
        self.wasted: dict[str, list[Waste]] = defaultdict(list)
        self._judge_writes()
        if caching.exists:
            self._judge_starts()
            self._judge_unreported()

    # Writes.

    def _judge_writes(self) -> None:
        for burst in self._bursts(self._writes()):
            first, *others = burst.writes
            if burst.was_parallel:
                for write in others:
                    self._add_missed("parallel", write.call, min(write.call.cached, first.call.cached))
                # Only one write was needed, and a read of any of them is a read of that one.
                burst.writes = [min(burst.writes, key=lambda write: write.unread)]
            for write in burst.writes:
                if write.unread:
                    premium = losses.write_premium(write.call, write.unread, self.cards(write.call.card))
                    self.wasted["unread_writes"].append(Waste(write.call, write.unread, premium))

    def _writes(self) -> list[_Write]:
        """Each write, less what later calls read of it. A read of 9,500 is of the write that left 9,500 cached."""
        writes: list[_Write] = []
        waiting: dict[int, list[_Write]] = defaultdict(list)  # for their first read, by the size that they left
        readers: dict[int, Call] = {}  # the latest to read each size
        for call in self.calls:
            if read := call.cache_read:
                write = waiting[read].pop() if waiting[read] else None
                if write and self._has_expired(write.call, call):
                    write = None
                if not write and (read not in readers or self._has_expired(readers[read], call)):
                    write = self._write_holding(read, writes)  # it read up to an earlier marker of some write
                if write:
                    write.unread = min(write.unread, write.call.cached - read)
                readers[read] = call
            if call.cache_write:
                writes.append(_Write(call, call.cache_write))
                waiting[call.cached].append(writes[-1])
        return writes

    def _write_holding(self, read: int, writes: list[_Write]) -> _Write | None:
        recent = reversed(writes[-_WRITES_SEARCHED:])
        return next((write for write in recent if (write.call.cache_read or 0) < read < write.call.cached), None)

    def _bursts(self, writes: list[_Write]) -> list[_Burst]:
        bursts = []
        latest: dict[object, _Burst] = {}
        for write in writes:
            call, start = write.call, self._starts[write.call.fingerprint]
            prompt = (start and start.key, call.cache_read, round(log(call.cached, _ALIKE)))
            if prompt not in latest or self._has_expired(latest[prompt].writes[-1].call, call):
                latest[prompt] = _Burst()
                bursts.append(latest[prompt])
            latest[prompt].writes.append(write)
        return bursts

    # Starts that repeat.

    def _judge_starts(self) -> None:
        for calls, size_of_start in self._shared_starts():
            self._judge_start(calls, size_of_start)

    def _judge_start(self, calls: list[Call], tokens: int) -> None:
        """A working cache would write the start once, and then read it for as long as calls keep it alive."""
        never_cached = sum(not call.cached for call in calls) >= len(calls) * _MOSTLY
        first = previous = calls[0]
        for call in calls:
            if self._has_expired(previous, call):
                first = call
            previous = call
            if call.cached:
                continue
            if call is not first and self.caching.automatic and call.timestamp < first.end:
                self._add_missed("parallel", call, tokens)
            elif call is not first and never_cached:
                self._add_missed("never_cached", call, tokens)
            elif never_cached:
                as_written = structs.replace(call, cache_write=tokens)
                premium = losses.write_premium(as_written, tokens, self.cards(call.card))
                self.wasted["never_cached"].append(Waste(call, 0, -premium))

    def _shared_starts(self) -> Iterator[tuple[list[Call], int]]:
        """Groups of calls that seem to share a start long enough to cache, each with the most that it can be."""
        groups = defaultdict(list)
        for call in self.calls:
            if call.cache_read is not None and call.input >= self.caching.minimum:
                start = self._starts[call.fingerprint]
                groups[start and start.key].append(call)
        for key, calls in groups.items():
            if key is None and self.caching.automatic:
                continue  # it would have read a shared start, and no fingerprint says that there is one
            size_is_unknown = all(self._size_of_start(call) == call.input for call in calls)
            if key is None or (self.caching.automatic and size_is_unknown):
                calls = _of_one_size(calls)
            size = min(map(self._size_of_start, calls), default=0)
            if len(calls) > 1 and size >= self.caching.minimum:
                yield calls, size

    def _size_of_start(self, call: Call) -> int:
        start = self._starts[call.fingerprint]
        return call.input if not start or start.share is None else int(call.input * start.share)

    # Usage with no cache fields.

    def _judge_unreported(self) -> None:
        unreported = [call for call in self.calls if call.cache_read is None and call.input >= self.caching.minimum]
        for previous, call in pairwise(unreported):
            if not self._has_expired(previous, call):
                self._add_missed("stripped", call, min(call.input, previous.input))

    def _has_expired(self, earlier: Call, call: Call) -> bool:
        lifetime = self.caching.lifetime_written(earlier) or self.caching.lifetime
        return call.timestamp - earlier.timestamp > lifetime * 10**6

    def _add_missed(self, problem: str, call: Call, reusable: int) -> None:
        tokens = reusable - (call.cache_read or 0)
        self.wasted[problem].append(Waste(call, tokens, losses.above_reading(call, tokens, self.cards(call.card))))


def _of_one_size(calls: list[Call]) -> list[Call]:
    """The largest set of these calls whose inputs are nearly equal, if that is at least half of them."""
    sizes = sorted(call.input for call in calls)
    count, smallest = max((bisect_right(sizes, size * _ALIKE) - n, size) for n, size in enumerate(sizes))
    if count * 2 < len(calls):
        return []
    return [call for call in calls if smallest <= call.input <= smallest * _ALIKE]

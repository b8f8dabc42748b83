"""The bounded queue between an app's threads and the sender's."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ..safety import never_raises
from .api import BATCH_SIZE, encode
from .sigterm import uninterruptible

MAX_HELD_BYTES = 64 * 1024 * 1024
MAX_BULK_EVENTS = 200_000  # two of the largest batches that Anthropic takes

# Makes an event when called, or None if there turns out to be nothing to report.
Draft = Callable[[], dict[str, Any] | None]


@dataclass(frozen=True)
class Stats:
    sent: int
    pending: int
    dropped: dict[str, int]  # by reason


class Outbox:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.RLock()  # the garbage collector may end an abandoned stream while it is held
        self._drafts: deque[tuple[Draft, int]] = deque()
        self._ready: deque[bytes] = deque()
        self._held = 0
        self._bulk = 0  # places beyond the capacity
        self._sent = 0
        self._dropped: Counter[str] = Counter()
        self.pending = 0

    @uninterruptible
    def put(self, draft: Draft, size: int) -> None:
        """`size` is the bytes of prompt and response that the draft holds until it is made into an event."""
        with self._lock:
            if not self._take_place():
                return
            if self._held + size <= MAX_HELD_BYTES:
                self._held += size
                self._drafts.append((draft, size))
                return
        self._prepare(draft, 0)  # better a moment of the caller's time than unbounded memory or a lost event

    @uninterruptible
    def put_ready(self, event: dict[str, Any]) -> None:
        if self._take_place():
            self._prepare(lambda: event, 0)

    @uninterruptible
    def put_in_bulk(self, event: dict[str, Any]) -> None:
        """A batch's results come faster than they can be sent, so they bring their own room."""
        with self._lock:
            self._bulk = min(self._bulk + 1, MAX_BULK_EVENTS)
        self.put_ready(event)

    def _take_place(self) -> bool:
        with self._lock:
            if self.pending >= self._capacity + self._bulk:
                self.count_drop("queue_full")
                return False
            self.pending += 1
            return True

    def prepare(self) -> None:
        """Makes the waiting drafts into events, which lets go of their text."""
        for _ in range(len(self._drafts)):
            self._prepare(*self._drafts.popleft())

    def _prepare(self, draft: Draft, size: int) -> None:
        event = _encoded(draft)
        with self._lock:
            self._held -= size
            if event:
                self._ready.append(event)
                return
            self.pending -= 1
            if event is None:
                self.count_drop("unreadable")

    def batch(self) -> list[bytes]:
        """The oldest events. They stay queued until `remove_batch`."""
        with self._lock:
            return list(islice(self._ready, BATCH_SIZE))

    def remove_batch(self, count: int, rejected: int) -> None:
        with self._lock:
            for _ in range(count):
                self._ready.popleft()
            self.pending -= count
            self._bulk = min(self._bulk, self.pending)
            self._sent += count - rejected
            self._dropped["rejected"] += rejected

    @uninterruptible
    def count_drop(self, reason: str) -> None:
        with self._lock:
            self._dropped[reason] += 1

    @uninterruptible
    def stats(self) -> Stats:
        with self._lock:
            return Stats(self._sent, self.pending, dict(+self._dropped))


@never_raises
def _encoded(draft: Draft) -> bytes:
    event = draft()
    return encode(event) if event else b""

"""Lets threads share a commit, whose fixed cost is many times that of a small write."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from threading import Condition, Event
from typing import Generic, TypeVar

LINGER_SECONDS = 0.004  # at most
Write = TypeVar("Write")


class GroupCommit(Generic[Write]):
    """One thread at a time commits all the writes that are waiting.

    Busy senders send again as soon as they are answered, so it lingers until there are as many writes as last time.
    `commit` takes as many as it likes from an iterator, at least one, and returns once those are durable.
    """

    def __init__(self, commit: Callable[[Iterator[Write]], None]) -> None:
        self._commit = commit
        self._waiting: deque[tuple[Write, Future[None]]] = deque()
        self._is_committing = False
        self._expected = 1
        self._all_are_here = Event()
        self._changed = Condition()

    def submit(self, write: Write) -> None:
        """Returns once it is committed, by this thread or another. If its commit fails, that error is raised."""
        committed: Future[None] = Future()
        self._waiting.append((write, committed))
        if len(self._waiting) >= self._expected:
            self._all_are_here.set()
        while self._take_turn(committed):
            try:
                self._commit_a_group()
            finally:
                self._end_turn()
        committed.result()

    def _take_turn(self, committed: Future[None]) -> bool:
        """Gives `False` if there is no need for one any more."""
        with self._changed:
            self._changed.wait_for(lambda: committed.done() or not self._is_committing)
            if committed.done():
                return False
            self._is_committing = True
            return True

    def _end_turn(self) -> None:
        with self._changed:
            self._is_committing = False
            self._changed.notify_all()

    def _commit_a_group(self) -> None:
        group: list[Future[None]] = []

        def writes() -> Iterator[Write]:
            while self._waiting:
                write, committed = self._waiting.popleft()
                group.append(committed)
                yield write

        self._all_are_here.clear()
        if len(self._waiting) < self._expected:
            self._all_are_here.wait(LINGER_SECONDS)
        try:
            self._commit(writes())
        except BaseException as error:
            for committed in group:
                committed.set_exception(error)
        else:
            for committed in group:
                committed.set_result(None)
        self._expected = len(group) + len(self._waiting)

"""Spreads a long command's work over more than one core."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from django.db import DatabaseError, connection, connections

PROCESSES = 2  # a project has one writer at a time, so a third would only wait for it
Result = TypeVar("Result")


class Helpers:
    """Runs tasks in any order. With no pool, it runs each at once, in this process."""

    def __init__(self, pool: ProcessPoolExecutor | None = None) -> None:
        self.pool = pool
        self._unfinished: deque[tuple[Future[Any], Callable[[Any], object]]] = deque()

    def run(self, task: Callable[[], Result], then: Callable[[Result], object] = lambda result: None) -> None:
        """`then` is called in this thread, here or in a later call, which also raises whatever the task raised."""
        if self.pool is None:
            then(task())
            return
        self._unfinished.append((self.pool.submit(_attempt, task), then))
        self.wait(until_left=2 * PROCESSES)

    def wait(self, until_left: int = 0) -> None:
        while len(self._unfinished) > until_left:
            future, then = self._unfinished.popleft()
            result = future.result()
            if isinstance(result, _DatabaseFailure):
                raise result.error from result.cause
            then(result)


class _DatabaseFailure(NamedTuple):
    """The cause tells a damaged store from an outage, and a raised error would lose it between processes."""

    error: DatabaseError
    cause: BaseException | None


def _attempt(task: Callable[[], Result]) -> Result | _DatabaseFailure:
    try:
        return task()
    except DatabaseError as error:
        return _DatabaseFailure(error, error.__cause__)


@contextmanager
def helper_processes() -> Iterator[Helpers]:
    """They are forked, so enter it before any thread is started. Leaving it waits for their tasks."""
    if connection.in_atomic_block:  # no other process could see the caller's changes
        yield Helpers()
        return
    connections.close_all()
    pool = ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("fork"), _follow_the_command)
    try:
        pool.submit(int).result()  # the first task starts them
        yield (helpers := Helpers(pool))
        helpers.wait()
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_the_command() -> None:
    """A helper leaves Ctrl-C to its command, and does not outlive one that is killed."""

    def watch() -> None:
        if command := multiprocessing.parent_process():
            command.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

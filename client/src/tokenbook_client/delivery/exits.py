"""Gets a process's last events out, also where it ends without running Python's exit handlers."""

import os
import sys
from multiprocessing.util import Finalize, register_after_fork
from typing import Any, Protocol
from weakref import WeakSet

from ..safety import never_raises


class Queue(Protocol):
    pid: int

    def try_once(self) -> None:
        """Sends the finished calls, unless the server fails at the first attempt."""

    def drain_at_exit(self) -> None:
        """Waits for the finished calls to be sent."""

    def finish(self) -> None:
        """Also ends and sends the calls that are still open."""


_queues: WeakSet[Queue] = WeakSet()
_finalized_in: int | None = None  # a process id


@never_raises
def add(queue: Queue) -> None:
    _queues.add(queue)
    if _finalized_in != queue.pid:
        _finish_at_exit()
    if celery_signals := sys.modules.get("celery.signals"):  # its pool's processes end with os._exit
        celery_signals.worker_process_shutdown.connect(finish_all, weak=False, dispatch_uid="tokenbook")


def _of_this_process() -> list[Queue]:
    return [queue for queue in list(_queues) if queue.pid == os.getpid()]


@never_raises
def try_all_once() -> None:
    for queue in _of_this_process():
        queue.try_once()


@never_raises
def drain_all() -> None:
    for queue in _of_this_process():
        queue.drain_at_exit()


@never_raises
def finish_all(**_: Any) -> None:
    for queue in _of_this_process():
        queue.finish()


def _finish_at_exit(*_: Any) -> None:
    """Unlike atexit, this also runs when a child of multiprocessing ends."""
    global _finalized_in
    _finalized_in = os.getpid()
    Finalize(None, finish_all, exitpriority=0)


register_after_fork(_queues, _finish_at_exit)  # a child forgets what was registered while it imported the app

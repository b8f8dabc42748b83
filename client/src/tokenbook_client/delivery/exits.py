"""Gets a process's last events out, in each of the ways that it can end without running Python's exit handlers."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from functools import wraps
from multiprocessing.util import Finalize, register_after_fork
from types import CodeType, FrameType
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

from ..safety import never_raises

RETRY_SIGNAL_AFTER = 0.002  # seconds
# Their SIGTERM handlers begin an orderly stop, whose end we see.
_ORDERLY = ("asyncio", "billiard", "celery", "gunicorn", "uvicorn", "uvloop")

Function = TypeVar("Function", bound=Callable[..., Any])


class Queue(Protocol):
    pid: int
    is_exiting: bool  # so each later call is sent at once

    def drain_at_exit(self) -> None:
        """Waits for the finished calls to be sent."""

    def finish(self) -> None:
        """Also ends and sends the calls that are still open."""


_queues: WeakSet[Queue] = WeakSet()
_uninterruptible: set[CodeType] = set()
_finalized_in: int | None = None  # a process id


def add(queue: Queue) -> None:
    _queues.add(queue)
    if _finalized_in != queue.pid:
        _finish_at_exit()
    watch()


def _of_this_process() -> list[Queue]:
    return [queue for queue in list(_queues) if queue.pid == os.getpid()]


@never_raises
def drain_all() -> None:
    for queue in _of_this_process():
        queue.drain_at_exit()


@never_raises
def finish_all(**_: Any) -> None:
    for queue in _of_this_process():
        queue.finish()


def _exit() -> None:
    finish_all()
    for queue in _of_this_process():
        queue.is_exiting = True


def _finish_at_exit(*_: Any) -> None:
    """Unlike atexit, this also runs when a child of multiprocessing ends."""
    global _finalized_in
    _finalized_in = os.getpid()
    Finalize(None, _exit, exitpriority=0)


register_after_fork(_queues, _finish_at_exit)  # a child forgets what was registered while it imported the app


@never_raises
def watch() -> None:
    """Runs when a Tokenbook is made, and again at each process's first call, since servers reset signals in workers."""
    _watch_sigterm()
    if celery_signals := sys.modules.get("celery.signals"):  # its pool's processes end with os._exit
        celery_signals.worker_process_shutdown.connect(finish_all, weak=False, dispatch_uid="tokenbook")
    if server := getattr(sys.modules.get("uvicorn.server"), "Server", None):
        _watch_uvicorn(server)


def _watch_uvicorn(server: Any) -> None:
    """After its last requests, uvicorn puts back the handler that it found, maybe not ours, and signals again."""
    shutdown = server.shutdown
    if hasattr(shutdown, "sends_to_tokenbook"):
        return

    @wraps(shutdown)
    async def shutdown_and_send(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return await shutdown(self, *args, **kwargs)
        finally:
            if getattr(self, "_captured_signals", True):  # else the app stopped it, and goes on
                finish_all()

    shutdown_and_send.sends_to_tokenbook = True  # type: ignore[attr-defined]
    server.shutdown = shutdown_and_send


def _watch_sigterm() -> None:
    if threading.current_thread() is not threading.main_thread():  # only it may set a handler
        return
    present = signal.getsignal(signal.SIGTERM)
    if present is None or present == signal.SIG_IGN or isinstance(present, _SigtermHandler):
        return
    if str(getattr(present, "__module__", "")).partition(".")[0] not in _ORDERLY:
        signal.signal(signal.SIGTERM, _SigtermHandler(present))


class _SigtermHandler:
    """Sends what waits, and then lets the signal take the course that it would have taken."""

    def __init__(self, previous: Any) -> None:
        self._previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        is_installed = signal.getsignal(number) is self  # else a later handler called us, and it decides what follows
        if is_installed and _is_uninterruptible(frame):
            threading.Timer(RETRY_SIGNAL_AFTER, os.kill, (os.getpid(), number)).start()
        elif _is_in_gevents_hub():  # where nothing may wait
            sys.modules["gevent"].spawn(self, number, None)
        elif callable(self._previous):
            drain_all()
            self._previous(number, frame)
        elif is_installed and os.getpid() != 1:  # a container's first process ignores the signal by default
            signal.signal(number, signal.SIG_DFL)  # first, so that a second signal ends the wait
            finish_all()
            os.kill(os.getpid(), number)
        else:
            drain_all()


def _is_in_gevents_hub() -> bool:
    hub = sys.modules.get("gevent.hub")
    return hub is not None and isinstance(hub.getcurrent(), hub.Hub)


def uninterruptible(function: Function) -> Function:
    """Puts SIGTERM off until the function returns. A handler runs on top of it, and would wait for its lock in vain."""
    _uninterruptible.add(function.__code__)
    return function


def _is_uninterruptible(frame: FrameType | None) -> bool:
    while frame and frame.f_code not in _uninterruptible:
        frame = frame.f_back
    return frame is not None

"""Sends what waits when SIGTERM comes, and then lets the signal take the course that the app chose for it.

A signal has one handler, which apps and servers replace at any time. So ours wraps whichever they set, and `signal`
goes on showing them their own: an app that asks for the previous handler acts on the answer.
"""

import _signal  # type: ignore[import-not-found]
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.util import register_after_fork
from types import CodeType, FrameType
from typing import Any, TypeVar

from ..safety import never_raises
from . import exits
from .reminder import Reminder

RETRY_AFTER = 0.002  # seconds
# Their handlers begin an orderly stop, whose end we see.
_SERVERS = ("billiard", "celery", "gunicorn", "uvicorn")
# They learn of a signal through a pipe, whatever its handler does, so it must not be sent again.
_EVENT_LOOPS = ("asyncio", "uvloop")

Function = TypeVar("Function", bound=Callable[..., Any])

# What `signal.signal` and `signal.getsignal` call, also for an app that imported those names before us.
_set_handler, _get_handler = _signal.signal, _signal.getsignal
_uninterruptible: set[CodeType] = set()
_forking = threading.local()
_reminder: Reminder | None = None


class _Handler:
    def __init__(self, chosen: Any) -> None:
        self.chosen = chosen  # the app's handler, or SIG_DFL

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if _is_uninterruptible(frame):
            if _package_of(self.chosen) not in _EVENT_LOOPS:
                threading.Timer(RETRY_AFTER, os.kill, (os.getpid(), number)).start()
        elif _is_in_gevents_hub():  # where nothing may wait
            sys.modules["gevent"].spawn(self, number, None)
        elif callable(self.chosen):
            exits.try_all_once()  # it may end the process with os._exit
            self.chosen(number, frame)
        elif os.getpid() == 1:  # a container's first process ignores the signal by default
            exits.drain_all()
        else:
            _set_handler(number, self.chosen)  # first, so that a second signal ends the wait
            exits.finish_all()
            os.kill(os.getpid(), number)


@never_raises
def watch(*_: Any) -> None:
    """Wraps the present handler. Only the main thread may, so this is tried at import and at every later chance."""
    if threading.current_thread() is not threading.main_thread():
        return
    present = _get_handler(signal.SIGTERM)
    if _needs_wrapping(present):
        with suppress(ValueError):  # in a subinterpreter
            signal.signal(signal.SIGTERM, present)
    if _reminder is None and _is_multiprocessing_child() and hasattr(os, "fork"):
        _start_reminder()


def _is_multiprocessing_child() -> bool:
    is_importing_the_app = getattr(multiprocessing.current_process(), "_inheriting", False)
    return is_importing_the_app or multiprocessing.parent_process() is not None


def _start_reminder() -> None:
    """Only where SIGTERM would have killed for certain. That handler's first act is to take itself away."""
    global _reminder
    handler = _get_handler(signal.SIGTERM)
    if isinstance(handler, _Handler) and handler.chosen == signal.SIG_DFL:
        _reminder = Reminder(signal.SIGTERM, is_unhandled=lambda: _get_handler(signal.SIGTERM) is handler)
        _reminder.start()


def _needs_wrapping(handler: Any) -> bool:
    if not callable(handler):
        return bool(handler == signal.SIG_DFL)
    return not isinstance(handler, _Handler) and _package_of(handler) not in _SERVERS


def _package_of(handler: Any) -> str:
    return str(getattr(handler, "__module__", "")).partition(".")[0]


def _set_wrapped(number: int, handler: Any) -> Any:
    if number == signal.SIGTERM and _needs_wrapping(handler):
        handler = _Handler(handler)
    return _unwrapped(_set_handler(number, handler))


def _get_unwrapped(number: int) -> Any:
    return _unwrapped(_get_handler(number))


def _unwrapped(handler: Any) -> Any:
    return handler.chosen if isinstance(handler, _Handler) else handler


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


def _hold_during_fork() -> None:
    """Python drops a signal that a handler catches just as a child starts, so the child would outlive `terminate`."""
    _forking.holds = False
    if _get_unwrapped(signal.SIGTERM) == signal.SIG_DFL:
        _forking.holds = signal.SIGTERM not in signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])


def _release_after_fork() -> None:
    if getattr(_forking, "holds", False):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])


def _start_child() -> None:
    global _reminder
    if _reminder:
        _reminder.detach()
        _reminder = None
    _release_after_fork()


_signal.signal, _signal.getsignal = _set_wrapped, _get_unwrapped
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_during_fork, after_in_parent=_release_after_fork, after_in_child=_start_child)
register_after_fork(_Handler, watch)  # once multiprocessing has set its child up
watch()

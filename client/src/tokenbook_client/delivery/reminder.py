"""Repeats a signal that Python has caught and not handled.

A handler does not run if its signal comes just before the main thread starts to wait for a lock. `Pool.terminate` sends
SIGTERM at that very moment, and would then wait for its worker for ever.
"""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable

from ..safety import never_raises

INTERVAL = 0.2  # seconds
_NO_FILE = -1


class Reminder:
    """Learns of the signal through Python's wake-up file, unless an event loop has that. For the main thread."""

    def __init__(self, number: int, is_unhandled: Callable[[], bool]) -> None:
        self._number, self._is_unhandled = number, is_unhandled
        self._reader, self._writer = socket.socketpair()
        self._writer.setblocking(False)

    def start(self) -> None:
        if _swap_wakeup_file(_NO_FILE, self._writer.fileno()):
            threading.Thread(target=self._remind, name="tokenbook-signal", daemon=True).start()

    def detach(self) -> None:
        """In a forked child, whose signals are not its parent's."""
        _swap_wakeup_file(self._writer.fileno(), _NO_FILE)
        self._reader.close()
        self._writer.close()

    @never_raises
    def _remind(self) -> None:
        self._reader.settimeout(None)
        while caught := self._reader.recv(64):  # each reminder is caught too, so this repeats
            if self._number in caught:
                time.sleep(INTERVAL)
                if self._is_unhandled():
                    os.kill(os.getpid(), self._number)


def _swap_wakeup_file(expected: int, new: int) -> bool:
    present = signal.set_wakeup_fd(new, warn_on_full_buffer=False)
    if present != expected:
        signal.set_wakeup_fd(present)
    return present == expected

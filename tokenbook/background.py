"""Without Redis, threads of each web process do the workers' part."""

import threading
from collections.abc import Callable

from ingest.intake import inbox
from ingest.runtime import jobs
from tokenbook import schedule


def start() -> None:
    """Jobs have a thread of their own, so that a long one holds up no alert."""
    for wakeup, *functions in ((jobs.started, jobs.run_waiting), (threading.Event(), inbox.sweep, schedule.run_due)):
        threading.Thread(target=_repeat, args=(wakeup, functions), daemon=True).start()


def _repeat(wakeup: threading.Event, functions: list[Callable[[], None]]) -> None:
    while True:
        wakeup.wait(schedule.TICK)
        wakeup.clear()
        for function in functions:
            schedule.in_background(function)

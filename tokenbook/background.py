"""Threads of each web process keep the column copy tidy, and without Redis do the workers' part."""

import threading
from collections.abc import Callable

from django.conf import settings

from ingest.columns import upkeep
from ingest.intake import inbox
from ingest.runtime import jobs
from tokenbook import schedule


def start() -> None:
    """Jobs have a thread of their own, so that a long one holds up no alert."""
    threading.Thread(target=_repeat, args=([upkeep.tidy_this_host], threading.Event()), daemon=True).start()
    if settings.REDIS_URL:
        return
    if settings.CLICKHOUSE_URL:
        threading.Thread(target=_repeat, args=([upkeep.feed_shared], threading.Event()), daemon=True).start()
    threading.Thread(target=_repeat, args=([jobs.run_waiting], jobs.started), daemon=True).start()
    threading.Thread(target=_repeat, args=([inbox.sweep, schedule.run_due], threading.Event()), daemon=True).start()


def _repeat(functions: list[Callable[[], None]], wakeup: threading.Event) -> None:
    """Runs the functions at every tick, and at once when `wakeup` is set."""
    while True:
        wakeup.wait(schedule.TICK_SECONDS)
        wakeup.clear()
        for function in functions:
            schedule.in_background(function)

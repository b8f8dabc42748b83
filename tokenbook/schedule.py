"""What runs by the clock, on the Celery workers or else inside `serve`."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import close_old_connections
from django.utils import timezone

from dashboard.alerts import delivery, episodes
from ingest.columns import upkeep
from ingest.columns.stores import Unavailable
from ingest.ledger.identity import ancestors
from ingest.models import LastRun
from ingest.runtime import storage
from ingest.runtime.locks import exclusive
from tokenbook import housekeeping

log = logging.getLogger(__name__)
TICK_SECONDS = 2  # between looks at the schedule, the inbox and the jobs


class Task(NamedTuple):
    """Runs at the first start, then `interval` after it last began, in one process at a time."""

    name: str  # stored in `LastRun`
    function: Callable[[], object]
    interval: timedelta


SCHEDULE = [
    Task("evaluate_alerts", episodes.evaluate, timedelta(minutes=1)),
    Task("send_alerts", delivery.send_due, timedelta(seconds=10)),
    Task("clear_expired_sign_ins", housekeeping.clear_expired_sign_ins, timedelta(days=1)),
    Task("prune_old_requests", housekeeping.prune_old_requests, timedelta(hours=1)),
    Task("forget_old_spans", ancestors.forget_old, timedelta(hours=1)),
    Task("resume_deletions", housekeeping.resume_deletions, timedelta(hours=1)),
    Task("clear_shared_copy", upkeep.clear_shared, timedelta(minutes=5)),
]


def run_due() -> None:
    last_runs = dict(LastRun.objects.values_list("name", "started_at"))
    for task in SCHEDULE:
        last_run = last_runs.get(task.name)
        # `abs`, so that a clock that was set back does not stop the task.
        if last_run is None or abs(timezone.now() - last_run) >= task.interval:
            _run_once(task, last_run)


def _run_once(task: Task, last_run: datetime | None) -> None:
    """Does nothing if another process is running the task, or has run it since `last_run`."""
    with exclusive(task.name) as held:
        if held and LastRun.objects.filter(name=task.name).values_list("started_at", flat=True).first() == last_run:
            LastRun(task.name, timezone.now()).save()
            attempt(task.function)


def attempt(function: Callable[..., object], *args: int) -> None:
    """A failure is logged, and left for the next turn."""
    try:
        function(*args)
    except Unavailable:
        pass  # its cause is in the log already, and not at every tick
    except Exception as error:
        if storage.is_unavailable(error):
            log.error("%s will be tried again: %s", function.__name__, error)
        else:
            log.exception("%s failed", function.__name__)


def in_background(function: Callable[..., object], *args: int) -> None:
    """Outside a request, nothing else replaces a connection that has broken."""
    close_old_connections()
    attempt(function, *args)

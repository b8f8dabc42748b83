"""What runs by the clock, on the Celery workers or else inside `serve`."""

import logging
from collections.abc import Callable
from datetime import timedelta

from django.db import close_old_connections
from django.utils import timezone

from dashboard.alerts import delivery, episodes
from ingest.models import LastRun
from ingest.runtime import storage
from ingest.runtime.locks import exclusive
from tokenbook import housekeeping

log = logging.getLogger(__name__)
TICK = 2  # seconds between looks at the schedule, the inbox and the jobs
MINUTE, HOUR, DAY = 60, 3600, 86_400

# Each function runs at the first start, then this many seconds after it last began, in one process at a time.
SCHEDULE: list[tuple[Callable[[], object], int]] = [
    (episodes.evaluate, MINUTE),
    (delivery.send_due, 10),
    (housekeeping.clear_expired_sign_ins, DAY),
    (housekeeping.prune_old_requests, HOUR),
]


def run_due() -> None:
    last_runs = dict(LastRun.objects.values_list("name", "started_at"))
    for function, seconds in SCHEDULE:
        name = f"{function.__module__}.{function.__qualname__}"
        last = last_runs.get(name)
        if last is None or abs(timezone.now() - last) >= timedelta(seconds=seconds):
            with exclusive(name) as held:
                if held and LastRun.objects.filter(name=name).values_list("started_at", flat=True).first() == last:
                    LastRun(name, timezone.now()).save()
                    attempt(function)


def attempt(function: Callable[..., object], *args: int) -> None:
    """A failure is logged, and left for the next turn."""
    try:
        function(*args)
    except Exception as error:
        if storage.is_unavailable(error):
            log.error("%s will be tried again: %s", function.__name__, error)
        else:
            log.exception("%s failed", function.__name__)


def in_background(function: Callable[..., object], *args: int) -> None:
    """Outside a request, nothing else replaces a connection that has broken."""
    close_old_connections()
    attempt(function, *args)

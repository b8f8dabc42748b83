"""Long tasks, run in the background one at a time, in the order they were started.

A job is a module-level function that takes JSON arguments and returns what JSON can hold. It is run again if its
process dies, so it must be safe to repeat. Tests call `run_waiting` themselves.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from msgspec import to_builtins

from ingest.models import Job
from ingest.runtime import storage
from ingest.runtime.locks import exclusive
from ingest.runtime.wakeups import wake

log = logging.getLogger(__name__)
MAX_ATTEMPTS = 5
started = threading.Event()  # wakes this process's runner, where it has one


class JobError(Exception):
    """Ends a job, with a message for whoever started it."""


@dataclass
class _Running:
    job: Job
    next_report: float = 0


_running: ContextVar[_Running | None] = ContextVar("job", default=None)


def start(function: Callable[..., Any], title: str, user: User | AnonymousUser | None, /, **arguments: Any) -> Job:
    path = f"{function.__module__}.{function.__qualname__}"
    job = Job.objects.create(title=title, user_id=user.pk if user else None, function=path, arguments=arguments)
    transaction.on_commit((lambda: wake("run_jobs")) if settings.REDIS_URL else started.set)
    return job


def progress(done: int, total: int = 0) -> None:
    """Call it as often as you like, but outside `writing` and `snapshot`. Outside a job it does nothing."""
    if running := _running.get():
        running.job.done, running.job.total = done, total
        if time.monotonic() >= running.next_report:
            running.job.save(update_fields=["done", "total"])
            running.next_report = time.monotonic() + 0.5


def run_waiting() -> None:
    """Whoever holds the lock is the only runner, so a job that it finds running has lost its process."""
    unfinished = Job.objects.filter(state__in=[Job.State.WAITING, Job.State.RUNNING]).order_by("id")
    if unfinished.exists():
        with exclusive("jobs") as held:
            while held and (job := unfinished.first()):
                _run(job)


def _run(job: Job) -> None:
    token = _running.set(_Running(job))
    try:
        if job.attempts >= MAX_ATTEMPTS:
            raise JobError(f"It was interrupted {MAX_ATTEMPTS} times. The server's log may say why.")
        job.state, job.attempts = Job.State.RUNNING, job.attempts + 1
        job.save(update_fields=["state", "attempts"])
        job.result = to_builtins(import_string(job.function)(**job.arguments), str_keys=True)
    except JobError as error:
        job.error = str(error)
    except Exception as error:
        if storage.is_unavailable(error):
            raise
        log.exception("Job %s failed", job.pk)
        job.error = f"It failed with {type(error).__name__}. The server's log has the details."
    finally:
        _running.reset(token)
    job.state, job.finished_at = Job.State.FAILED if job.error else Job.State.DONE, timezone.now()
    job.save()

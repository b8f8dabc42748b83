"""Long tasks, run in the background one at a time, in the order they were started.

A job is stored as a kind with JSON arguments. `settings.JOB_FUNCTIONS` gives each kind's function, which returns what
JSON can hold. It is run again if its process dies, so it must be safe to repeat. Tests call `run_waiting` themselves.
"""

import logging
import threading
import time
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from msgspec import to_builtins

from ingest.models import Job, ProjectDeleted
from ingest.runtime import storage
from ingest.runtime.failures import Failure
from ingest.runtime.locks import exclusive
from ingest.runtime.wakeups import wake

log = logging.getLogger(__name__)
MAX_ATTEMPTS = 5
started = threading.Event()  # wakes this process's runner, where it has one


class JobError(Exception):
    """Ends a job, and tells whoever started it what went wrong, then its cause."""

    def __init__(self, *failures: Failure) -> None:
        super().__init__(*failures)
        self.failures = list(failures)

    def __str__(self) -> str:
        return " ".join(map(str, self.failures))


@dataclass
class _Running:
    job: Job
    next_report: float = 0


_running: ContextVar[_Running | None] = ContextVar("job", default=None)


def enqueue(kind: Job.Kind, user: User | AnonymousUser | None, /, **arguments: Any) -> Job:
    job = Job.objects.create(kind=kind, user_id=user.pk if user else None, arguments=arguments)
    if settings.REDIS_URL:
        transaction.on_commit(lambda: wake("run_jobs"))
    else:
        transaction.on_commit(started.set)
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
            raise JobError(Failure.of("interrupted", times=MAX_ATTEMPTS))
        job.state, job.attempts = Job.State.RUNNING, job.attempts + 1
        job.save(update_fields=["state", "attempts"])
        function = import_string(settings.JOB_FUNCTIONS)[job.kind]
        job.result = to_builtins(function(**job.arguments), str_keys=True)
    except JobError as error:
        job.failures = to_builtins(error.failures)
    except ProjectDeleted:
        job.failures = to_builtins([Failure("project_deleted")])
    except Exception as error:
        if storage.is_unavailable(error):
            raise
        log.exception("Job %s failed", job.pk)
        job.failures = to_builtins([Failure.of("crashed", exception=type(error).__name__)])
    finally:
        _running.reset(token)
    job.state = Job.State.FAILED if job.failures else Job.State.DONE
    job.finished_at = timezone.now()
    job.save()

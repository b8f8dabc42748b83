"""Small periodic chores."""

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore

from ingest.ledger.pruning import prune
from ingest.models import Job, Project
from ingest.runtime import jobs
from ingest.times import days_ago


def clear_expired_sign_ins() -> None:
    SessionStore.clear_expired()


def prune_old_requests() -> None:
    if settings.RETENTION_DAYS:
        for project in Project.objects.all():
            prune(project.pk, days_ago(settings.RETENTION_DAYS))


def resume_deletions() -> None:
    """A deleted project is hidden, so if its job failed, no one could start it again."""
    queued = Job.objects.filter(kind=Job.Kind.DELETE_PROJECTS, finished_at=None)
    if Project.with_deleted.filter(deleted=True).exists() and not queued.exists():
        jobs.enqueue(Job.Kind.DELETE_PROJECTS, None)

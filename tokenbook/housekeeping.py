"""Small periodic chores."""

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore

from ingest.ledger.pruning import prune
from ingest.models import Project
from ingest.times import days_ago


def clear_expired_sign_ins() -> None:
    SessionStore.clear_expired()


def prune_old_requests() -> None:
    if settings.RETENTION_DAYS:
        for project in Project.objects.all():
            prune(project.pk, days_ago(settings.RETENTION_DAYS))

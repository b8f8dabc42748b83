"""Deletes old requests. Their days and months keep their figures, and their calls can never be counted again."""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from ingest.calls.entry import Entry
from ingest.ledger import pruned_usage, store
from ingest.ledger.identity import tombstones
from ingest.ledger.locks import ProjectSettings, writing
from ingest.ledger.posting import remove
from ingest.ledger.rollups import RollupChanges
from ingest.models import Author, Change, Project, ProjectDeleted, Request, Session
from ingest.runtime import sql

_PAGE = 2000  # about as many requests as one transaction deletes, so that ingest goes on


def prune(project_id: int, before: int, by: Author = "") -> int:
    """Returns how many requests went. A session goes whole or not at all, since its turns explain each other."""
    log = _Log(project_id, before, by)
    with suppress(ProjectDeleted):
        _without_session(project_id, before, log)
        _in_sessions(project_id, before, log)
    return log.requests


class _Log:
    """A run's entry in the log, which grows with each transaction. The hourly runs of one day share an entry."""

    def __init__(self, project_id: int, before: int, by: Author) -> None:
        self.project_id, self.before, self.by = project_id, before, by
        self.requests = 0
        self.entry: Change | None = None
        if by == "":
            scheduled = Change.objects.filter(project_id=project_id, kind=Change.Kind.PRUNED, author="")
            self.entry = scheduled.filter(created_at__gt=timezone.now() - timedelta(days=1)).last()

    def add(self, requests: int) -> None:
        if not self.entry:
            self.entry = Change.log(Change.Kind.PRUNED, self.by, Project.objects.get(pk=self.project_id), requests=0)
        self.entry.params = {"requests": self.entry.params["requests"] + requests, "cutoff": self.before}
        self.entry.save(update_fields=["params"])
        self.requests += requests


def _without_session(project_id: int, before: int, log: _Log) -> None:
    old = Request.objects.filter(project_id=project_id, session_pk=0, timestamp__lt=before).order_by("timestamp")
    since = 0
    while True:
        with writing(project_id) as project:
            entries = store.entries(old.filter(timestamp__gte=since)[:_PAGE])
            if not entries:
                return
            _delete(project, entries)
            log.add(len(entries))
        since = entries[-1].timestamp


def _in_sessions(project_id: int, before: int, log: _Log) -> None:
    old = Session.objects.filter(project_id=project_id, last_seen__lt=before).order_by("last_seen")
    while True:
        with writing(project_id) as project:
            sessions, size = [], 0
            for pk, requests in old.values_list("pk", "requests")[:_PAGE]:
                sessions.append(pk)
                size += requests
                if size >= _PAGE:
                    break
            if not sessions:
                return
            entries = store.entries(Request.objects.filter(session_pk__gt=0, session_pk__in=sessions))
            _delete(project, entries)
            log.add(len(entries))
            sql.delete(Session, ("id",), [(pk,) for pk in sessions])


def _delete(project: ProjectSettings, entries: list[Entry]) -> None:
    remove(project, entries)
    fixed = RollupChanges(project, pruned=True)
    fixed.add(entries)
    fixed.save()
    pruned_usage.add(project, entries)
    tombstones.leave(entries)
    if not project.pruned:
        Project.objects.filter(pk=project.id).update(pruned=True)

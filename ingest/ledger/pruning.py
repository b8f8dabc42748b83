"""Deletes old requests. Their days and months keep their figures, and their calls can never be counted again."""

from collections.abc import Iterator

from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.ledger.identity import tombstones
from ingest.ledger.locks import ProjectSettings, writing
from ingest.ledger.posting import remove
from ingest.ledger.rollups import RollupChanges
from ingest.models import Project, Request, Session
from ingest.runtime import sql

_PAGE = 2000  # about as many requests as one transaction deletes, so that ingest goes on


def prune(project_id: int, before: int) -> int:
    """Returns how many requests went. A session goes whole or not at all, since its turns explain each other."""
    return sum(_without_session(project_id, before)) + sum(_in_sessions(project_id, before))


def _without_session(project_id: int, before: int) -> Iterator[int]:
    old = Request.objects.filter(project_id=project_id, session_pk=0, timestamp__lt=before).order_by("timestamp")
    since = 0
    while True:
        with writing(project_id) as project:
            entries = store.entries(old.filter(timestamp__gte=since)[:_PAGE])
            if not entries:
                return
            _delete(project, entries)
        since = entries[-1].timestamp
        yield len(entries)


def _in_sessions(project_id: int, before: int) -> Iterator[int]:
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
            sql.delete(Session, ("id",), [(pk,) for pk in sessions])
        yield len(entries)


def _delete(project: ProjectSettings, entries: list[Entry]) -> None:
    remove(project, entries)
    fixed = RollupChanges(project)
    fixed.add(entries)
    fixed.save(pruned=True)
    tombstones.leave(entries)
    if not project.pruned:
        Project.objects.filter(pk=project.id).update(pruned=True)

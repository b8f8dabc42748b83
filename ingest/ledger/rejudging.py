"""Judges stored requests again, after an upgrade that changed the rules. Tokens, cost and spend stay as they are.

Each page is a transaction that also notes how far the work has come, so a crash costs only that page.
"""

from contextlib import suppress

from django.db.models import F
from msgspec import structs

from ingest.cache.steps import pack_steps
from ingest.calls.entry import Entry
from ingest.calls.extras import pack_extras
from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.lanes import Change
from ingest.ledger.locks import ProjectSettings, writing
from ingest.ledger.posting import post
from ingest.ledger.reports import merged, unpack
from ingest.ledger.verify import derived_again
from ingest.models import Project, ProjectDeleted, Rejudging, Request, Session
from pricing import book

PAGE = 2000  # about as many requests as one transaction reads


def waiting_projects() -> list[Project]:
    return list(Project.objects.filter(pk__in=Rejudging.objects.values("project_id")))


def rejudge_project(project_id: int) -> None:
    progress = Rejudging.objects.filter(project_id=project_id)
    costing = Costing(book.current())
    with suppress(ProjectDeleted):
        while sessions := _next_sessions(project_id):
            with writing(project_id) as project:
                turns = store.entries(Request.objects.filter(session_pk__gt=0, session_pk__in=sessions))
                _save(project, turns, [_read_again(turn, costing) for turn in turns])
                progress.update(last_session=sessions[-1])
        _renew_lone_calls(project_id, costing)
    progress.delete()


def _next_sessions(project_id: int) -> list[int]:
    done = Rejudging.objects.get(project_id=project_id).last_session
    # Walking the primary key is quicker than sorting the project's sessions for each page.
    rest = Session.objects.alias(owner=F("project_id") + 0).filter(owner=project_id, pk__gt=done).order_by("pk")
    pks, size = [], 0
    for pk, requests in rest.values_list("pk", "requests")[:PAGE]:
        pks.append(pk)
        size += requests
        if size >= PAGE:
            break
    return pks


def _read_again(entry: Entry, costing: Costing) -> Entry:
    """With the columns that earlier releases did not keep."""
    report = merged(unpack(entry))
    _, call = costing.read(report, entry.bill)
    steps = pack_steps(call.charged, report.usage, report.model) if entry.session_pk else entry.steps
    return structs.replace(entry, steps=steps, extra_usage=pack_extras(entry, call.terms, call.charged))


def _renew_lone_calls(project_id: int, costing: Costing) -> None:
    """A request with no session has no verdict, but it may lack a column, or claim a saving that its bill denies."""
    for page in store.in_time_order(Request.objects.filter(project_id=project_id, session_pk=0), PAGE):
        with writing(project_id) as project:
            current = store.entries(Request.objects.filter(pk__in=[entry.id for entry in page], session_pk=0))
            _save(project, current, [_read_again(entry, costing) for entry in current])


def _save(project: ProjectSettings, stored: list[Entry], read_again: list[Entry]) -> None:
    pairs = zip(stored, derived_again(read_again, project), strict=True)
    changes: list[Change] = [(old, new) for old, new in pairs if old != new]
    post(project, changes, {})

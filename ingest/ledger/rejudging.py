"""Judges stored requests again, after an upgrade that changed the rules. Tokens, cost and spend stay as they are.

Each page is a transaction that also notes how far the work has come, so a crash costs only that page.
"""

from contextlib import suppress

from django.db.models import F
from msgspec import structs

from ingest.cache.steps import pack_steps
from ingest.calls import flags
from ingest.calls.entry import Entry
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
                _save(project, turns, [_with_steps(turn, costing) for turn in turns])
                progress.update(last_session=sessions[-1])
        _correct_savings(project_id)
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


def _with_steps(turn: Entry, costing: Costing) -> Entry:
    report = merged(unpack(turn))
    _, call = costing.read(report, turn.bill)
    return structs.replace(turn, steps=pack_steps(call.charged, report.usage, report.model))


def _correct_savings(project_id: int) -> None:
    """A request with no session has no verdict, but one that was billed as uncached may still claim a saving."""
    requests = Request.objects.alias(as_uncached=F("flags").bitand(flags.BILLED_AS_UNCACHED))
    wrong = requests.filter(project_id=project_id, session_pk=0, as_uncached__gt=0).exclude(saved=0)
    for page in store.in_time_order(wrong, PAGE):
        with writing(project_id) as project:
            current = store.entries(wrong.filter(pk__in=[entry.id for entry in page]))
            _save(project, current, current)


def _save(project: ProjectSettings, stored: list[Entry], read_again: list[Entry]) -> None:
    pairs = zip(stored, derived_again(read_again, project), strict=True)
    changes: list[Change] = [(old, new) for old, new in pairs if old != new]
    post(project, changes, {})

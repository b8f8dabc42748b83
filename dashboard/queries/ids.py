"""Finds requests and sessions by an id, through the database's own indexes."""

from django.db.models import F, Q

from ingest.calls.entry import Entry
from ingest.calls.keys import Role
from ingest.ledger import store
from ingest.models import CallKey, Request, Session


def reported_under(projects: tuple[int, ...], name: str) -> list[int]:
    """The primary keys of the requests with that id. The conditions are those of the partial indexes."""
    ours = Request.objects.filter(project_id__in=projects).values_list("pk")
    found = ours.filter(call_id=name).union(
        ours.filter(~Q(request_id=F("call_id")), request_id=name),
        ours.exclude(upstream_request_id="").filter(upstream_request_id=name),
        CallKey.objects.filter(project_id__in=projects, role=Role.ID.value, name=name).values_list("request_pk"),
        all=True,
    )
    return [pk for (pk,) in found]


def sessions_named(projects: tuple[int, ...], session_id: str) -> list[int]:
    return list(Session.objects.filter(project_id__in=projects, session_id=session_id).values_list("pk", flat=True))


def is_known(projects: tuple[int, ...], name: str) -> bool:
    """As the id of a request or a session."""
    return bool(reported_under(projects, name) or sessions_named(projects, name))


def newest_named(projects: tuple[int, ...], request_id: str) -> Entry | None:
    """By any id that it was reported under. Retries may share one."""
    if "\0" in request_id:
        return None
    found = Request.objects.filter(pk__in=reported_under(projects, request_id))
    return next(iter(store.entries(found.order_by("-timestamp", "-id")[:1])), None)


def entry_at(projects: tuple[int, ...], pk: int) -> Entry | None:
    return next((entry for entry in store.entries(Request.objects.filter(pk=pk)) if entry.project_id in projects), None)

"""Why a filtered page has nothing to show, for parts/empty.html."""

from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from dashboard.access import chosen_ids, visible_ids, visible_projects
from dashboard.filters import Filters, id_meant
from dashboard.periods import Period
from dashboard.queries import ids, months
from dashboard.queries.rollups import Pruned

_TYPED_FILTERS = ("q", "provider", "model", "user", "session_id")


class Empty(NamedTuple):
    """With no `reason`, the page says why by itself."""

    reason: str  # reversed, past_the_end, session_elsewhere, request_elsewhere, pruned, outside_period or no_match
    project: str = ""  # that has the id which was searched for
    url: str = ""  # of what has that id
    active: Period | None = None  # the days that have requests
    may_be_misspelt: bool = False  # a filter holds an id or a name


def why_empty(
    request: HttpRequest, filters: Filters, *, is_past_the_end: bool = False, pruned: Pruned | None = None
) -> Empty:
    if filters.is_reversed:
        return Empty("reversed")
    if is_past_the_end:
        return Empty("past_the_end")
    if elsewhere := _id_elsewhere(request, filters):
        return elsewhere
    if pruned:
        return Empty("pruned")
    if not (active := months.active_days(chosen_ids(request))):
        return Empty("")
    since, until = filters.bounds()
    if (since and since >= active.end) or (until and until <= active.start):
        return Empty("outside_period", active=active)
    if not filters.query:
        return Empty("")
    has_names = any(name in _TYPED_FILTERS or name.startswith("tag:") for name in filters.query)
    return Empty("no_match", may_be_misspelt=has_names)


def _id_elsewhere(request: HttpRequest, filters: Filters) -> Empty | None:
    """The session or request that was asked for by its id. The projects that are on the page come first."""
    searched = filters.cleaned_data["q"]
    text = searched or filters.cleaned_data["session_id"]
    if not text:
        return None
    chosen, visible = chosen_ids(request), visible_ids(request)
    if not any(ids.is_known(visible, name) for name in {text, text.strip()}):  # which spares asking each project
        return None
    for project in sorted(visible_projects(request), key=lambda project: project.pk not in chosen):
        name = id_meant((project.pk,), text)
        if sessions := ids.sessions_named((project.pk,), name):
            return Empty("session_elsewhere", project.name, reverse("session", args=sessions[:1]))
        if searched and ids.reported_under((project.pk,), name):
            return Empty("request_elsewhere", project.name, reverse("logs", query={"project": project.name, "q": name}))
    return None

"""Why a filtered page has nothing to show, for parts/empty.html."""

from typing import NamedTuple

from django.http import HttpRequest

from dashboard.access import chosen_ids, visible_projects
from dashboard.filters import Filters, id_meant
from dashboard.periods import Period
from dashboard.queries import ids, months
from dashboard.queries.rollups import Pruned


class Empty(NamedTuple):
    reason: str  # reversed, past_the_end, elsewhere, pruned, outside_period or no_match; or none, for the page to say
    project: str = ""  # that has the session which was searched for
    active: Period | None = None  # the days that have requests


def why_empty(
    request: HttpRequest, filters: Filters, *, is_past_the_end: bool = False, pruned: Pruned | None = None
) -> Empty:
    if filters.is_reversed:
        return Empty("reversed")
    if is_past_the_end:
        return Empty("past_the_end")
    if project := _project_with_session(request, filters.cleaned_data["q"]):
        return Empty("elsewhere", project)
    if pruned:
        return Empty("pruned")
    if not (active := months.active_days(chosen_ids(request))):
        return Empty("")
    since, until = filters.bounds()
    if (since and since >= active.end) or (until and until <= active.start):
        return Empty("outside_period", active=active)
    return Empty("no_match" if filters.query else "")


def _project_with_session(request: HttpRequest, text: str) -> str:
    """One of those on the page, if it can be."""
    chosen = chosen_ids(request)
    for project in sorted(visible_projects(request), key=lambda project: project.pk not in chosen) if text else ():
        if ids.sessions_named((project.pk,), id_meant((project.pk,), text)):
            return project.name
    return ""

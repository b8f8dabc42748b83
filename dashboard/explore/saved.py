"""Saved views. A person's own are theirs alone; a project's are seen by its members and changed by its editors."""

import re
from typing import cast

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, QueryDict

from dashboard.access import chosen_ids, editable_projects, visible_ids
from dashboard.explore.links import query_string
from dashboard.filters import Filters
from dashboard.models import SavedView
from ingest.ledger.erasure import ERASED, EndUser
from ingest.models import Project

MOST_VIEWS = 100  # of one person, or of one project


class TooManyViews(Exception):
    pass


def listed(request: HttpRequest) -> list[SavedView]:
    """The user's own, and then those of the projects that are chosen."""
    views = SavedView.objects.select_related("project").order_by("name", "pk")
    own = views.filter(Q(project=None) | Q(project__in=visible_ids(request)), owner=cast(User, request.user))
    return [*own[:MOST_VIEWS], *views.filter(owner=None, project__in=chosen_ids(request))[:MOST_VIEWS]]


def changeable(request: HttpRequest) -> QuerySet[SavedView]:
    return SavedView.objects.filter(Q(owner=request.user) | Q(owner=None, project__in=editable_projects(request)))


@transaction.atomic
def save(name: str, query: dict[str, object], project: Project | None, owner: User | None) -> bool:
    """Says whether it replaced a view of that name, owner and project."""
    replaced, _ = SavedView.objects.filter(name=name, project=project, owner=owner).delete()
    siblings = SavedView.objects.filter(owner=owner) if owner else SavedView.objects.filter(owner=None, project=project)
    if siblings.count() >= MOST_VIEWS:
        raise TooManyViews
    SavedView.objects.create(name=name, query=query, project=project, owner=owner)
    return bool(replaced)


def erase_from_views(project: Project, end_user: EndUser) -> int:
    """Deletes the views that filter by the end user, and takes the label out of the names of others."""
    as_word = re.compile(rf"(?<!\w){re.escape(end_user.label)}(?!\w)")
    changed = 0
    for view in SavedView.objects.filter(Q(project=project) | Q(project=None)):
        filters = Filters(QueryDict(query_string(view.query))).query
        values = [value for name in ("q", *end_user.dimensions) for value in filters.get(name, [])]
        if any(end_user.label in (value, value.strip()) for value in values):
            view.delete()
            changed += 1
        elif as_word.search(view.name.replace(ERASED, "")):
            view.name = as_word.sub(ERASED, view.name)
            view.save(update_fields=["name"])
            changed += 1
    return changed

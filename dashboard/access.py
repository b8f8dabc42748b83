"""Who may see what. Every page and read route gets its projects from here."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponseBase
from rest_framework.request import Request

from ingest.api.keys import Grant
from ingest.models import Project

View = Callable[..., HttpResponseBase]


def visible_projects(request: HttpRequest | Request) -> list[Project]:
    """A key's own project, a member's projects, or for staff all of them."""
    if not hasattr(request, "_projects"):
        grant, user = getattr(request, "auth", None), request.user
        if isinstance(grant, Grant):
            projects = Project.objects.filter(pk=grant.project_id)
        elif isinstance(user, User):
            projects = Project.objects.all() if user.is_staff else user.projects.all()
        else:
            projects = Project.objects.none()
        vars(request)["_projects"] = list(projects)
    return vars(request)["_projects"]


def visible_ids(request: HttpRequest | Request) -> tuple[int, ...]:
    return tuple(project.pk for project in visible_projects(request))


def chosen_ids(request: HttpRequest | Request) -> tuple[int, ...]:
    """The project that the URL names, or else every visible one."""
    if not (name := request.GET.get("project")):
        return visible_ids(request)
    if chosen := tuple(project.pk for project in visible_projects(request) if project.name == name):
        return chosen
    raise Http404("There is no such project.")


def staff_only(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_staff:
            raise PermissionDenied("Only staff can do this.")
        return view(request, *args, **kwargs)

    return guarded

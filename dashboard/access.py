"""Who may see and change what. Every page and read route gets its projects from here."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _
from rest_framework.request import Request

from ingest.api.keys import Grant
from ingest.models import DailyRollup, Membership, Project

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


def all_projects(request: HttpRequest | Request) -> list[Project]:
    """What "All projects" covers. The demo is left out once there is real spend, so that the two are never summed."""
    if not hasattr(request, "_all_projects"):
        visible = visible_projects(request)
        real = [project for project in visible if not project.generated]
        real_usage = DailyRollup.objects.filter(project_id__in=[project.pk for project in real])
        hide_demo = real != visible and real_usage.exists()
        vars(request)["_all_projects"] = real if hide_demo else visible
    return vars(request)["_all_projects"]


def chosen_project_name(request: HttpRequest | Request) -> str | None:
    """The project that the page is limited to: the one given to `stay_in_demo`, or else the one in the URL."""
    return getattr(request, "_demo_name", None) or request.GET.get("project") or None


def chosen_projects(request: HttpRequest | Request) -> list[Project]:
    """The chosen project, or none if the user cannot see it. With no choice, all projects."""
    if name := chosen_project_name(request):
        return [project for project in visible_projects(request) if project.name == name]
    return all_projects(request)


def chosen_ids(request: HttpRequest | Request) -> tuple[int, ...]:
    chosen = chosen_projects(request)
    if not chosen and chosen_project_name(request):
        raise Http404(_("There is no such project."))
    return tuple(project.pk for project in chosen)


def shows_demo(request: HttpRequest) -> bool:
    return any(project.generated for project in chosen_projects(request))


def stay_in_demo(request: HttpRequest, project: Project) -> None:
    """For a page about one of the demo's rows: it is marked as the demo, and its links stay in the demo."""
    if project.generated:
        vars(request)["_demo_name"] = project.name


def editable_projects(request: HttpRequest) -> list[Project]:
    """Those whose bills the user may import and remove: an editor's own, or for staff all of them."""
    if request.user.is_staff:
        return visible_projects(request)
    roles = Membership.objects.filter(user=cast(User, request.user), role=Membership.Role.EDITOR)
    edited = set(roles.values_list("project_id", flat=True))
    return [project for project in visible_projects(request) if project.pk in edited]


def require_editor(request: HttpRequest, project: Project | None = None) -> None:
    """Refuses whoever cannot edit this project, or with none given, any project."""
    editable = editable_projects(request)
    allowed = project in editable if project else request.user.is_staff or editable
    if not allowed:
        raise PermissionDenied(_("Only staff and the project's editors can do this."))


def staff_only(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_staff:
            raise PermissionDenied(_("Only staff can do this."))
        return view(request, *args, **kwargs)

    return guarded

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from dashboard.access import editable_projects, staff_only, visible_ids
from dashboard.accounts import folded
from dashboard.pages.edits import EditForm
from dashboard.pages.shown_once import new_secret, redirect_with_secret, shows_secrets
from ingest.calls.event import MAX_NAME
from ingest.ledger.locks import writing
from ingest.ledger.subscription import switch_subscription
from ingest.models import Change, Key, Membership, Project

_SCOPES = {Key.Scope.INGEST: _("Ingest: sends events, reads nothing"), Key.Scope.READ: _("Read: writes nothing")}


class NameForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=MAX_NAME)

    def __init__(self, *args: Any, project: Project | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.others = Project.objects.exclude(pk=project.pk) if project else Project.objects.all()

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if not name.isprintable():
            raise forms.ValidationError(_("Use only printable characters."))
        if "name" in self.changed_data:
            for other in self.others:
                if folded(other.name) == folded(name):
                    raise forms.ValidationError(_("There is a project {name} already.").format(name=other))
        return name


class ProjectForm(EditForm, NameForm):
    subscription = forms.BooleanField(
        label=_("Covered by a flat subscription"),
        required=False,
        help_text=_(
            "Requests keep their list price as cost, but only what a biller charged counts as spend. "
            "It applies to past requests too."
        ),
    )

    def __init__(self, project: Project, *args: Any) -> None:
        super().__init__(*args, project=project, initial={"name": project.name, "subscription": project.subscription})


class KeyForm(forms.Form):
    prefix = "key"
    name = forms.CharField(label=_("What it is for"), required=False, max_length=MAX_NAME)
    scope = forms.ChoiceField(label=_("Scope"), choices=_SCOPES)

    def __init__(self, request: HttpRequest, *args: Any) -> None:
        super().__init__(*args)
        if not request.user.is_staff:
            self.fields["scope"] = forms.CharField(initial=Key.Scope.READ, widget=forms.HiddenInput)


def projects_page(request: HttpRequest, form: NameForm | None = None) -> HttpResponse:
    projects = _visible(request).annotate(
        member_count=Count("members", distinct=True),
        key_count=Count("keys", Q(keys__in=_keys(request), keys__revoked_at=None), distinct=True),
    )
    context = {
        "projects": projects.order_by("name"),
        "editable": editable_projects(request),
        "demo": _visible(request).filter(generated=True).first(),
        "form": form or NameForm(),
    }
    return render(request, "settings/projects.html", context)


@staff_only
@require_POST
def create_project(request: HttpRequest) -> HttpResponse:
    form = NameForm(request.POST)
    if not form.is_valid():
        return projects_page(request, form)
    project, _created = Project.objects.get_or_create(name=form.cleaned_data["name"])
    return redirect("settings-project", project.pk)


@shows_secrets
def project_page(request: HttpRequest, pk: int) -> HttpResponseBase:
    project = get_object_or_404(_visible(request), pk=pk)
    if request.method == "POST":
        return _save(request, project)
    return _show(request, project, **new_secret(request))


@staff_only
def _save(request: HttpRequest, project: Project) -> HttpResponse:
    form = ProjectForm(project, request.POST)
    if not form.is_valid():
        return _show(request, project, form=form)
    edits, switched = form.edits, False
    with writing(project.pk):
        if (name := edits.get("name", project.name)) != project.name:
            before, project.name = project.name, name
            project.save(update_fields=["name"])
            Change.log(Change.Kind.RENAMED_PROJECT, request.user, project, name=name, before=before)
        if "subscription" in edits:
            switched = switch_subscription(project, edits["subscription"], request.user)
    if switched:
        messages.success(request, _("Saved. Past spend is being updated; System shows when it is done."))
    else:
        messages.success(request, _("Saved."))
    return redirect("settings-project", project.pk)


@require_POST
def create_key(request: HttpRequest, pk: int) -> HttpResponse:
    project, form = get_object_or_404(_visible(request), pk=pk), KeyForm(request, request.POST)
    if not request.user.is_staff and form["scope"].data != Key.Scope.READ:
        raise PermissionDenied(_("Only staff can make ingest keys."))
    if not form.is_valid():
        return _show(request, project, key_form=form)
    secret = Key.issue(project, **form.cleaned_data, by=request.user)
    return redirect_with_secret(request, reverse("settings-project", args=[pk]), secret)


@require_POST
def revoke_key(request: HttpRequest, pk: int) -> HttpResponse:
    key = get_object_or_404(_keys(request), pk=pk)
    key.revoke(request.user)
    messages.success(request, _("The key {hint}… is revoked.").format(hint=key.hint))
    return redirect("settings-project", key.project_id)


def _visible(request: HttpRequest) -> QuerySet[Project]:
    return Project.objects.filter(pk__in=visible_ids(request))


def _keys(request: HttpRequest) -> QuerySet[Key]:
    """Staff manage every key, and a member their own."""
    keys = Key.objects.filter(project_id__in=visible_ids(request))
    return keys if request.user.is_staff else keys.filter(owner_id=request.user.pk)


def _show(request: HttpRequest, project: Project, **changes: object) -> HttpResponse:
    keys = _keys(request).filter(project=project).select_related("owner").order_by("-id")
    context = {
        "project": project,
        "keys": sorted(keys, key=lambda key: key.revoked_at is not None),
        "key_form": KeyForm(request),
        "form": ProjectForm(project),
        "is_editor": project in editable_projects(request),
        "memberships": project.memberships.select_related("user").order_by("user__username"),
        "candidates": User.objects.exclude(projects=project).order_by("username"),
        "roles": Membership.Role.choices,
    }
    return render(request, "settings/project.html", context | changes)

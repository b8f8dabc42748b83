from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from dashboard.access import staff_only, visible_ids
from ingest.models import Job, Key, Project
from ingest.runtime import jobs


class ProjectForm(forms.ModelForm):
    members = forms.ModelMultipleChoiceField(
        User.objects.order_by("username"),
        required=False,
        widget=forms.CheckboxSelectMultiple(attrs={"class": "choices"}),
        help_text="Members can read this project. Staff see every project anyway.",
    )

    class Meta:
        model = Project
        fields = ["name", "members", "subscription"]
        labels = {"subscription": "Covered by a flat subscription"}
        help_texts = {
            "subscription": "Requests keep their list price as cost, but only what a biller charged counts as spend. "
            "It applies to past requests too."
        }


class NewProjectForm(forms.ModelForm):
    class Meta:
        model = Project
        fields = ["name"]


class KeyForm(forms.ModelForm):
    prefix = "key"
    scope = forms.ChoiceField(
        choices=[(Key.Scope.INGEST, "Ingest: sends events, reads nothing"), (Key.Scope.READ, "Read: writes nothing")]
    )

    class Meta:
        model = Key
        fields = ["name", "scope"]
        labels = {"name": "What it is for"}


def projects_page(request: HttpRequest, form: NewProjectForm | None = None) -> HttpResponse:
    projects = Project.objects.filter(pk__in=visible_ids(request)).annotate(
        member_count=Count("members", distinct=True),
        key_count=Count("keys", Q(keys__revoked_at=None), distinct=True),
    )
    context = {"projects": projects.order_by("name"), "form": form or NewProjectForm()}
    return render(request, "settings/projects.html", context)


@staff_only
@require_POST
def create_project(request: HttpRequest) -> HttpResponse:
    form = NewProjectForm(request.POST)
    return redirect("settings-project", form.save().pk) if form.is_valid() else projects_page(request, form)


@staff_only
def project_page(request: HttpRequest, pk: int) -> HttpResponse:
    form = ProjectForm(request.POST or None, instance=get_object_or_404(Project, pk=pk))
    if not form.is_valid():
        return _show(request, pk, form=form)
    with transaction.atomic():
        # Only these columns, since pruning or a change of time zone may be writing the others.
        form.instance.save(update_fields=["name", "subscription"])
        form.instance.members.set(form.cleaned_data["members"])
        if switched := "subscription" in form.changed_data:
            jobs.enqueue(Job.Kind.SETTLE_SPEND, request.user, project_id=pk)
    messages.success(
        request, "Saved. Past spend is being updated; System shows when it is done." if switched else "Saved."
    )
    return redirect("settings-project", pk)


@staff_only
@require_POST
@never_cache
def create_key(request: HttpRequest, pk: int) -> HttpResponse:
    """Answers with the key itself, since a redirect would have to store it somewhere."""
    project, form = get_object_or_404(Project, pk=pk), KeyForm(request.POST)
    if not form.is_valid():
        return _show(request, pk, key_form=form)
    return _show(request, pk, secret=Key.issue(project, **form.cleaned_data))


@staff_only
@require_POST
def revoke_key(request: HttpRequest, pk: int) -> HttpResponse:
    key = get_object_or_404(Key, pk=pk)
    Key.objects.filter(pk=pk, revoked_at=None).update(revoked_at=timezone.now())
    messages.success(request, f"The key {key.hint}… is revoked.")
    return redirect("settings-project", key.project_id)


def _show(request: HttpRequest, pk: int, **changes: object) -> HttpResponse:
    project = Project.objects.get(pk=pk)
    keys = sorted(project.keys.order_by("-id"), key=lambda key: key.revoked_at is not None)
    context = {"project": project, "keys": keys, "form": ProjectForm(instance=project), "key_form": KeyForm()}
    return render(request, "settings/project.html", context | changes)

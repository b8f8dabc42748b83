import shlex

from django import forms
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import F, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from dashboard.access import chosen_ids, shows_demo
from dashboard.pages.shown_once import new_secret, redirect_with_secret, shows_secrets
from ingest.models import Key, Project, Request

ROUTES = {
    "curl": "curl",
    "python": "Python",
    "javascript": "JavaScript",
    "opentelemetry": "OpenTelemetry",
    "claude-code": "Claude Code",
    "codex": "Codex",
    "litellm": "LiteLLM",
    "files": _("Files"),
}


class KeyForm(forms.Form):
    project = forms.ModelChoiceField(Project.objects.filter(generated=False), empty_label=None, to_field_name="name")


@shows_secrets
def connect_page(request: HttpRequest) -> HttpResponse:
    chosen_ids(request)  # refuses a project that the user cannot see
    project = "" if shows_demo(request) else request.GET.get("project", "")
    form, key = KeyForm(initial={"project": project}), new_secret(request).get("secret", "")
    if request.method == "POST":
        if not request.user.is_staff:
            raise PermissionDenied(_("Only staff can make ingest keys."))
        form = KeyForm(request.POST)
        if form.is_valid():
            chosen = form.cleaned_data["project"]
            key = Key.issue(chosen, Key.Scope.INGEST, "From the Connect page", by=request.user)
            return redirect_with_secret(request, reverse("connect", query={"project": chosen.name}), key)
    context = {
        "form": form,
        "routes": ROUTES,
        "project": project,
        "project_argument": shlex.quote(project or "default"),
        "new_key": key,
        "key": key or "YOUR_INGEST_KEY",
        "address": f"{request.scheme}://{request.get_host()}",
        "newest": Request.objects.aggregate(pk=Max("pk", default=0))["pk"],
    }
    return render(request, "connect.html", context)


@never_cache
def arrival(request: HttpRequest) -> HttpResponse:
    """The first request recorded since the page was opened, or 204 while there is none."""
    after = request.GET.get("after", "")
    if not (after.isdecimal() and len(after) < 19):
        raise BadRequest("`after` must be a whole number.")
    # Adding 0 makes the database search by primary key, instead of scanning the project's whole index.
    newer = Request.objects.alias(owner=F("project_id") + 0).filter(pk__gt=after, owner__in=chosen_ids(request))
    if first := newer.order_by("pk").first():
        return render(request, "connect/arrival.html", {"first": first})
    return HttpResponse(status=204)

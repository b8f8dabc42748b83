import shlex

from django import forms
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from dashboard.access import chosen_ids, visible_ids, visible_projects
from dashboard.pages.shown_once import new_secret, redirect_with_secret, shows_secrets
from ingest.calls.keys import Role
from ingest.ledger import store
from ingest.models import Key, Project

ROUTES = {
    "curl": "curl",
    "python": "Python",
    "javascript": "JavaScript",
    "opentelemetry": "OpenTelemetry",
    "litellm": "LiteLLM",
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini-cli": "Gemini CLI",
    "opencode": "opencode",
    "relay": _("A relay's log"),
    "files": _("Files"),
}


class KeyForm(forms.Form):
    project = forms.ModelChoiceField(Project.objects.filter(generated=False), empty_label=None, to_field_name="name")


@shows_secrets
def connect_page(request: HttpRequest) -> HttpResponse:
    chosen_ids(request)  # refuses a project that the user cannot see
    form = KeyForm()
    if request.method == "POST":
        if not request.user.is_staff:
            raise PermissionDenied(_("Only staff can make ingest keys."))
        form = KeyForm(request.POST)
        if form.is_valid():
            chosen = form.cleaned_data["project"]
            secret = Key.issue(chosen, Key.Scope.INGEST, "From the Connect page", by=request.user)
            return redirect_with_secret(request, reverse("connect", query={"project": chosen.name}), secret)
    secret = new_secret(request).get("secret", "")
    new_key = Key.objects.filter(digest=Key.digest_of(secret)).first() if secret else None
    names = [project.name for project in visible_projects(request) if not project.generated]
    project = _project(new_key.project.name if new_key else request.GET.get("project", ""), names)
    context = {
        "form": form,
        "routes": ROUTES,
        "project": project,
        "project_argument": shlex.quote(project),
        "project_arguments": [(name, shlex.quote(name)) for name in names],
        "new_key": new_key,
        "key": secret if new_key else "YOUR_INGEST_KEY",
        "address": f"{request.scheme}://{request.get_host()}",
    }
    return render(request, "connect.html", context)


def _project(wanted: str, names: list[str]) -> str:
    """The one that the selector shows and the commands name."""
    if wanted in names:
        return wanted
    return names[0] if names else "default"


@never_cache
def arrival(request: HttpRequest) -> HttpResponse:
    """The first call that was sent with a key, or 204 until it is recorded."""
    number = request.GET.get("key", "")
    if not (number.isdecimal() and len(number) < 19):
        raise BadRequest(_("`key` must be a whole number."))
    key = get_object_or_404(Key, pk=number, project_id__in=visible_ids(request))
    if key.first_call_id:
        ids = [key.first_call_id]
        if found := store.by_any_id(key.project_id, ids) or store.by_key(key.project_id, Role.JOINED, ids):
            return render(request, "connect/arrival.html", {"first": found[0]})
    return HttpResponse(status=204)

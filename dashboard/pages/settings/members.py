"""Who is in which project. Each form names one member, so a stale page cannot change any other."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard import accounts
from dashboard.access import staff_only
from ingest.models import Membership, Project


class MemberForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in ("add", "change", "remove")])
    project = forms.ModelChoiceField(Project.objects.all())
    user = forms.ModelChoiceField(User.objects.all())
    role = forms.ChoiceField(choices=Membership.Role.choices)


@staff_only
@require_POST
def change_member(request: HttpRequest) -> HttpResponse:
    """Both a project's page and a user's post here, and `back` says which."""
    form = MemberForm(request.POST)
    if not form.is_valid():
        messages.error(request, _("Nothing was changed, since that user, project or role does not exist."))
        return redirect("settings")
    project, user, role = (form.cleaned_data[name] for name in ("project", "user", "role"))
    try:
        match form.cleaned_data["action"]:
            case "add":
                accounts.add_member(project, user, role, request.user)
            case "change":
                accounts.change_role(project, user, role, request.user)
            case "remove":
                accounts.remove_member(project, user, request.user)
    except accounts.AccountError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, _("Saved."))
    if request.POST.get("back") == "user":
        return redirect("settings-user", user.pk)
    return redirect("settings-project", project.pk)

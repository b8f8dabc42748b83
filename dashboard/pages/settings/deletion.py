"""Deleting a project or a user, on a page that first says what would go."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from dashboard import accounts
from dashboard.access import staff_only
from dashboard.queries.totals import total
from ingest.ledger.deletion import delete_project
from ingest.models import Bill, DailyRollup, Project, ProjectDeleted


class Confirmation(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, request: HttpRequest, expected: str, **options: Any) -> None:
        super().__init__(request.POST or None, **options)
        self.expected = expected
        self.fields["name"].label = _("Type “{name}” to confirm").format(name=expected)

    def clean_name(self) -> str:
        if self.cleaned_data["name"] != self.expected:
            raise forms.ValidationError(_("That is not the name, so nothing was deleted."))
        return self.expected


@staff_only
def delete_project_page(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=pk)
    form = Confirmation(request, project.name)
    if form.is_valid():
        with suppress(ProjectDeleted):  # by someone else, this moment
            delete_project(project, request.user)
        deleted = _("{project} is deleted. Its data is being removed, and System shows when that is done.")
        messages.success(request, deleted.format(project=project))
        return redirect("settings")
    context = {
        "project": project,
        "form": form,
        "totals": total(DailyRollup.objects.filter(project=project)),
        "bills": Bill.objects.filter(project=project).count(),
        "keys": project.keys.filter(revoked_at=None).count(),
    }
    return render(request, "settings/delete_project.html", context)


@staff_only
def delete_user_page(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    if person == request.user:
        raise PermissionDenied(_("Only other staff can delete you."))
    form = Confirmation(request, person.username)
    if form.is_valid():
        try:
            accounts.delete_user(person, request.user)
        except accounts.AccountError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("{user} is deleted.").format(user=person))
            return redirect("settings-users")
    return render(request, "settings/delete_user.html", {"person": person, "form": form})

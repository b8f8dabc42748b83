"""Saves and deletes Explore's named views. Each form is sent with the query of the view that it was on."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.access import chosen_projects, require_editor
from dashboard.explore import saved
from dashboard.explore.links import Links
from dashboard.explore.view import View
from dashboard.filters import PeriodFilters


class SaveForm(forms.Form):
    name = forms.CharField(max_length=80)
    shared = forms.BooleanField(required=False)


@require_POST
def save_view(request: HttpRequest) -> HttpResponse:
    view, form = View(request, PeriodFilters(request.GET)), SaveForm(request.POST)
    if not form.is_valid():
        messages.error(request, _("Give the view a name of up to 80 characters."))
        return redirect(Links(view).changed())
    name, is_shared = form.cleaned_data["name"], form.cleaned_data["shared"]
    projects = chosen_projects(request)
    if is_shared:
        if len(projects) != 1:
            raise BadRequest(_("Choose one project, to share a view with it."))
        require_editor(request, projects[0])
    project = projects[0] if is_shared or view.project else None
    query = {name: value for name, value in (view.filters.query | view.settings).items() if value}
    try:
        replaced = saved.save(name, query, project, owner=None if is_shared else cast(User, request.user))
    except saved.TooManyViews:
        messages.error(
            request, _("There are {count} saved views already. Delete one first.").format(count=saved.MOST_VIEWS)
        )
    else:
        done = _("“{name}” now opens this view.") if replaced else _("This view is saved as “{name}”.")
        messages.success(request, done.format(name=name))
    return redirect(Links(view).changed())


@require_POST
def delete_view(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(saved.changeable(request), pk=pk)
    view.delete()
    messages.success(request, _("The view “{name}” is deleted.").format(name=view.name))
    return redirect(reverse("explore", query=request.GET))

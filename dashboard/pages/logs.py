from typing import Any
from urllib.parse import quote, urlencode

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from dashboard.access import chosen_ids, chosen_project_name, visible_ids, visible_projects
from dashboard.filters import Filters, id_meant
from dashboard.pages.emptiness import why_empty
from dashboard.params import RequestPaging
from dashboard.queries import ids, requests, rollups
from dashboard.queries.aggregate import aggregate
from ingest.models import Request
from ingest.runtime.sql import snapshot

PAGE_SIZE = 50
SORTS = {
    "recent": _("Newest"),
    "spend": _("Cost"),
    "lost": _("Loss"),
    "input": _("Input"),
    "output": _("Output"),
    "latency": _("Latency"),
}
# Those that are shown on request. One that has a sort's name is also shown while the list is in that order.
COLUMNS = {
    "lost": _("Loss"),
    "input": _("All input"),
    "latency": _("Latency"),
    "user": _("User"),
    "session": _("Session"),
    "tags": _("Tags"),
    "id": _("Request id"),
    "project": _("Project"),
}
_LONGEST_WAY_BACK = 2000  # characters; a server refuses an address of about twice as many
_VIEW = ("project", "sort", "column", "currency")


class LogsQuery(RequestPaging, Filters):
    column = forms.MultipleChoiceField(required=False, choices=COLUMNS)


def logs_page(request: HttpRequest) -> HttpResponse:
    projects, filters = chosen_ids(request), LogsQuery(request.GET)
    is_valid = filters.is_valid()
    if address := _address_of_id(request, filters):
        return redirect(address)
    context: dict[str, Any] = {"filters": filters, "query": filters.query, "sorts": SORTS}
    if not is_valid:
        return render(request, "logs.html", context, status=400)

    given, selection = filters.cleaned_data, filters.selection(projects)
    with snapshot():
        page = requests.page(selection, PAGE_SIZE, given["sort"], given["before"], given["after"])
        summed, pruned = aggregate(selection), rollups.pruned_among(selection)
    names = {project.pk: project.name for project in visible_projects(request)}
    context |= {
        "page": page,
        "rows": [(entry, names[entry.project_id]) for entry in page.entries],
        "totals": summed.totals,
        "pruned": pruned,
        "totals_hold_pruned": pruned and not summed.pruned,
        "sort": given["sort"],
        "column_choices": COLUMNS,
        "columns": {*given["column"], given["sort"]},
        "to_request": _way_back(request, request.GET.urlencode(safe=":")),
    }
    if not page.entries:
        is_past_the_end = bool(given["before"] and requests.page(selection, 1).entries)
        context["empty"] = why_empty(request, filters, is_past_the_end=is_past_the_end, pruned=pruned)
    return render(request, "logs.html", context)


def _address_of_id(request: HttpRequest, filters: LogsQuery) -> str | None:
    """Where a search for a request's id leads, whatever the other filters and the project. `None` is this very page."""
    everywhere = visible_ids(request)
    name = id_meant(everywhere, filters.cleaned_data.get("q", ""))
    if not name or ids.sessions_named(chosen_ids(request), name):
        return None
    found = dict(Request.objects.filter(pk__in=ids.reported_under(everywhere, name)).values_list("pk", "project_id"))
    if len(found) == 1:
        without_id = request.GET.copy()
        del without_id["q"]
        return reverse("request", args=list(found)) + _way_back(request, without_id.urlencode(safe=":"))

    # Retries may share an id, and so may projects. They are listed, with nothing that could hide them.
    is_in_view = not set(found.values()).isdisjoint(chosen_ids(request))
    if not found or (is_in_view and filters.query.keys() == {"q"}):
        return None
    query = {key: values for key, values in request.GET.lists() if key in _VIEW} | {"q": [name]}
    if not is_in_view:
        query["project"] = [next(each.name for each in visible_projects(request) if each.pk in found.values())]
    return reverse("logs", query=query)


def _way_back(request: HttpRequest, list_query: str) -> str:
    """The query string with which a request's page leads back to a list."""
    query = {}
    if project := chosen_project_name(request):
        query["project"] = project
    if 0 < len(quote(list_query)) <= _LONGEST_WAY_BACK:
        query["back"] = list_query
    return f"?{urlencode(query)}" if query else ""

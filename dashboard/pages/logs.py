from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from dashboard.access import chosen_ids
from dashboard.filters import Filters
from dashboard.queries import months, requests
from dashboard.queries.aggregate import totals_of

PAGE_SIZE = 50
# Filters that have no control on the page. Each is shown as a chip that can be removed.
_CHIPS = {
    "month": _("Month"),
    "same_model": _("Model, in any spelling"),
    "session_id": _("Session"),
    "tag_name": _("Tag name"),
    "without": _("Without"),
    "cause": _("Billing"),
    "markup": _("Markup %"),
    "but_markup": _("Except markup %"),
    "streamed": _("Streamed"),
}


def logs_page(request: HttpRequest) -> HttpResponse:
    projects = chosen_ids(request)
    filters = Filters(request.GET)
    given = {name: request.GET.getlist(name) for name in filters.fields if name != "before"}
    context = {
        "filters": filters,
        "query": {name: values for name, values in given.items() if any(values)},
        "chips": [(name, label, request.GET[name]) for name, label in _CHIPS.items() if request.GET.get(name)],
        **months.names_in_use(projects),
    }
    if not filters.is_valid():
        return render(request, "logs.html", context, status=400)
    selection = filters.selection(projects)
    page = requests.page(selection, PAGE_SIZE, before=filters.cleaned_data["before"])
    totals = totals_of(selection)
    return render(request, "logs.html", context | {"page": page, "older": str(page.next), "totals": totals})

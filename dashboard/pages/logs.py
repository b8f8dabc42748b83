from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.access import chosen_ids
from dashboard.filters import Filters
from dashboard.queries import months
from dashboard.queries.requests import Requests

PAGE_SIZE = 50
_CHIPS = {
    "month": "Month",
    "session_id": "Session",
    "tag_name": "Tag name",
    "without": "Without",
    "cause": "Billing",
    "markup": "Markup %",
    "but_markup": "Except markup %",
    "streamed": "Streamed",
}


def logs_page(request: HttpRequest) -> HttpResponse:
    projects, filters = chosen_ids(request), Filters(request.GET)
    context = {
        "filters": filters,
        "query": {
            name: values for name in filters.fields if name != "before" and any(values := request.GET.getlist(name))
        },
        "chips": [(name, label, value) for name, label in _CHIPS.items() if (value := request.GET.get(name))],
        **months.names_in_use(projects),
    }
    if not filters.is_valid():
        return render(request, "logs.html", context, status=400)
    requests = Requests(filters.selection(projects))
    page = requests.page(PAGE_SIZE, filters.cleaned_data["before"])
    return render(
        request,
        "logs.html",
        context
        | {"page": page, "older": str(page.next), "totals": requests.totals(however_long="total" in request.GET)},
    )

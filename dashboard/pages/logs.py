from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.access import chosen_ids
from dashboard.filters import Filters
from dashboard.queries import requests
from dashboard.queries.aggregate import totals_of

PAGE_SIZE = 50


def logs_page(request: HttpRequest) -> HttpResponse:
    projects = chosen_ids(request)
    filters = Filters(request.GET)
    context: dict[str, object] = {"filters": filters, "query": filters.query}
    if not filters.is_valid():
        return render(request, "logs.html", context, status=400)
    selection = filters.selection(projects)
    page = requests.page(selection, PAGE_SIZE, before=filters.cleaned_data["before"])
    totals = totals_of(selection)
    return render(request, "logs.html", context | {"page": page, "older": str(page.next), "totals": totals})

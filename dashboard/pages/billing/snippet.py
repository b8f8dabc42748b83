from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.snippets.evidence import MOST_LISTED
from dashboard.snippets.selection import BillerChoice, SelectionSnippet
from dashboard.snippets.style import Style


def snippet_page(request: HttpRequest) -> HttpResponse:
    """The support snippet for the requests that the URL's Logs filters select."""
    found = SelectionSnippet.asked_by(request)
    if "download" in request.GET:
        return found.download(request)
    not_filters = {*Style.base_fields, *BillerChoice.base_fields}
    context = vars(found) | {
        "count": sum(biller.requests for biller in found.billers),
        "most": MOST_LISTED,
        "query": {name: values for name, values in request.GET.lists() if name not in not_filters},
    }
    return render(request, "billing/snippet.html", context)

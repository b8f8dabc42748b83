from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.filters import selection_of
from dashboard.snippets.evidence import MOST_LISTED, of_selection
from dashboard.snippets.style import Style, snippet_for


def snippet_page(request: HttpRequest) -> HttpResponse:
    """The support snippet for the requests that the URL's Logs filters select."""
    evidence = of_selection(selection_of(request))
    snippet = snippet_for(request, evidence)
    if "download" in request.GET:
        return snippet.download()
    context = {
        "snippet": snippet,
        "count": evidence.totals.requests if evidence.totals else 1,
        "most": MOST_LISTED,
        "query": {name: values for name, values in request.GET.lists() if name not in Style.base_fields},
    }
    return render(request, "billing/snippet.html", context)

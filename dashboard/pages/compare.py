from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.access import chosen_ids
from dashboard.compare_filters import CompareFilters
from dashboard.queries.compare.ranking import ENOUGH_FOR_RARE, ENOUGH_REQUESTS, SORTS, Comparison

MOST_MODELS = 200  # in the menu


def compare_page(request: HttpRequest) -> HttpResponse:
    filters = CompareFilters(request.GET)
    if not filters.is_valid():
        return render(request, "compare.html", {"filters": filters}, status=400)
    found = filters.comparison(chosen_ids(request))
    models = found.models[:MOST_MODELS]
    context = {
        "filters": filters,
        "comparison": found,
        "pruned": found.pruned,
        "models": models if found.model in models or not found.model.key else [found.model, *models],
        "sort": filters.cleaned_data["sort"] or SORTS[0],
        "logs_query": filters.query | {"model": found.model.spellings, "same_model": None},
        "enough": ENOUGH_REQUESTS,
        "enough_for_rare": ENOUGH_FOR_RARE,
        **_verdict(found),
    }
    return render(request, "compare.html", context)


def _verdict(found: Comparison) -> dict[str, Any]:
    """The cheapest provider is named only if there is another to rank it against."""
    ranked = [provider for provider in found.providers if provider.rank]
    if len(ranked) < 2:
        return {}
    return {"cheapest": ranked[0], "is_tied": ranked[1].rank == 1, "runner_up": ranked[1]}

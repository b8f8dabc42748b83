from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from dashboard import words
from dashboard.access import chosen_ids
from dashboard.filters import PeriodFilters
from dashboard.pages.emptiness import why_empty
from dashboard.pages.paging import page_of
from dashboard.queries import cache, rollups
from dashboard.queries.cache_traces import Trace, traces
from dashboard.queries.diagnosis import Diagnosis
from dashboard.queries.leading_models import leading_models
from dashboard.queries.lone_calls import SAMPLE
from ingest.cache.verdicts import UP_TO
from ingest.runtime.sql import snapshot

MODELS_A_PAGE = 12


def cache_page(request: HttpRequest) -> HttpResponse:
    projects, filters = chosen_ids(request), PeriodFilters(request.GET)
    if not filters.is_valid():
        return render(request, "cache.html", {"filters": filters}, status=400)
    selection = filters.selection(projects)
    with snapshot():
        leading = leading_models(selection)
        diagnosed = leading.selection if leading else selection
        page = page_of(request, cache.by_model(diagnosed), MODELS_A_PAGE)
        traced = traces(diagnosed, [diagnosis for model in page for diagnosis in model.with_normal_drops])
        pruned = rollups.pruned_among(selection)
    context = {
        "filters": filters,
        "period": filters.period(),
        "page": page,
        "sections": [_section(model, filters, traced) for model in page],
        "verdicts": words.VERDICTS,
        "sample": SAMPLE,
        "leading": leading,
        "pruned": pruned,
        "counts_pruned": rollups.can_filter(selection),
    }
    if not page:
        context["empty"] = why_empty(request, filters, pruned=pruned)
    return render(request, "cache.html", context)


def _section(model: cache.ModelCache, filters: PeriodFilters, traced: dict[Diagnosis, Trace]) -> dict[str, Any]:
    found = {name: model.verdicts[name] for name in words.VERDICTS if name in model.verdicts}
    diagnoses = model.with_normal_drops
    judged = model.warm_turns - model.count("not_reported")
    reading = model.count("hit", "partial")
    has_problem = any(not diagnosis.problem.normal for diagnosis in diagnoses)
    return {
        "model": model,
        "query": filters.narrowed({"provider": model.provider, "model": model.model}),
        "diagnoses": [(diagnosis, traced[diagnosis]) for diagnosis in diagnoses],
        "judged": judged,
        "reading": reading,
        "has_problem": has_problem,
        "is_working": not has_problem and _judged_everything(model) and reading * 2 > judged,
        # An idle diagnosis gives its own advice on lifetimes.
        "hour_saving": 0
        if any(diagnosis.verdict == "expired" for diagnosis in diagnoses)
        else model.totals.hour_saving,
        "bar": {f"verdict {words.VERDICTS[name].tone} {name}": totals.requests for name, totals in found.items()},
        "verdicts": [(name, totals, totals.requests / model.turns, name in UP_TO) for name, totals in found.items()],
        "streaming": [
            (label, value, totals)
            for label, value, streamed in ((_("Streamed"), "true", True), (_("Not streamed"), "false", False))
            if (totals := model.by_streaming.get(streamed))
        ],
    }


def _judged_everything(model: cache.ModelCache) -> bool:
    """Every request with input is a turn that reports its cache, and most sessions go on past their cold start."""
    if model.every_outcome:  # the filters chose calls by how they turned out
        return False
    return not (model.without_session.input or model.count("not_reported") or model.sessions_are_lone)

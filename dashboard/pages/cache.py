from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from dashboard import words
from dashboard.access import chosen_ids
from dashboard.pages.paging import page_of
from dashboard.params import PeriodForm
from dashboard.periods import Period
from dashboard.queries import cache, months
from dashboard.queries.cache_traffic import MOST_READ
from dashboard.queries.lone_calls import SAMPLE
from ingest.cache.verdicts import UP_TO


def cache_page(request: HttpRequest) -> HttpResponse:
    projects, period = chosen_ids(request), PeriodForm(request.GET).period()
    models = cache.by_model(projects, period)
    active = None if models else months.active_days(projects)
    page = page_of(request, models, 12)
    context = {
        "period": period,
        "latest": active and Period.month(active.last),
        "page": page,
        "sections": [_section(model, period.query) for model in page],
        "verdicts": words.VERDICTS,
        "most_read": MOST_READ,
        "sample": SAMPLE,
    }
    return render(request, "cache.html", context)


def _section(model: cache.ModelCache, dates: dict[str, str]) -> dict[str, Any]:
    found = {name: model.verdicts[name] for name in words.VERDICTS if name in model.verdicts}
    diagnoses = list(model.diagnoses)
    if model.normal_drops and not model.normal_drops.is_notable:
        diagnoses.append(model.normal_drops)
    judged = model.warm_turns - model.count("not_reported")
    reading = model.count("hit", "partial")
    has_problem = any(not diagnosis.problem.normal for diagnosis in diagnoses)
    return {
        "model": model,
        "query": dates | {"provider": model.provider, "model": model.model},
        "diagnoses": diagnoses,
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
    return not (model.without_session.input or model.count("not_reported") or model.sessions_are_lone)

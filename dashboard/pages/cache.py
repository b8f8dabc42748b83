from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import words
from dashboard.access import chosen_ids
from dashboard.pages.paging import page_of
from dashboard.params import PeriodForm
from dashboard.periods import Period
from dashboard.queries import cache, months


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
    }
    return render(request, "cache.html", context)


def _section(model: cache.ModelCache, dates: dict[str, str]) -> dict[str, Any]:
    found = {name: model.verdicts[name] for name in words.VERDICTS if name in model.verdicts}
    return {
        "model": model,
        "loss_unknown": not model.totals.lost and (not model.turns or bool(model.diagnoses)),
        "query": dates | {"provider": model.provider, "model": model.model},
        "bar": {f"verdict {words.VERDICTS[name].tone} {name}": totals.requests for name, totals in found.items()},
        "verdicts": [(name, totals, totals.requests / model.turns) for name, totals in found.items()],
        "streaming": [
            (label, value, totals)
            for label, value, streamed in (("Streamed", "true", True), ("Not streamed", "false", False))
            if (totals := model.by_streaming.get(streamed))
        ],
    }

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard import charts
from dashboard.access import chosen_ids, chosen_project_name, shows_demo, staff_only
from dashboard.explain_filters import movable_selection
from dashboard.explain_wording import period_name
from dashboard.explore.spans import Span
from dashboard.filter_fields import time_text
from dashboard.filters import PeriodFilters, flagged
from dashboard.formatting import usd
from dashboard.pages.emptiness import why_empty
from dashboard.periods import Period, day_text
from dashboard.queries import months
from dashboard.queries.earlier import bounds
from dashboard.queries.overview import Concern, Overview, overview
from ingest.models import Job
from ingest.models.measures import Totals
from ingest.runtime import jobs
from ingest.sources import demo

_MOST_EMPTY_DAYS = 400  # a longer period is drawn only for the days that have requests
_path = cache(reverse)


def _change(now: float | None, before: float | None, *, points: bool = False) -> str:
    if now is None or before is None or (before <= 0 and not points):
        return ""
    change = now - before if points else now / before - 1
    if abs(change) < 0.0005:
        return _("no change")
    arrow = "▲" if change > 0 else "▼"
    if points:
        return _("{arrow} {size} points").format(arrow=arrow, size=f"{abs(change) * 100:.1f}")
    return f"{arrow} {abs(change):,.0%}"


def _filling_demo() -> Job | None:
    return Job.objects.filter(kind=Job.Kind.FILL_DEMO, state__in=[Job.State.WAITING, Job.State.RUNNING]).first()


def overview_page(request: HttpRequest) -> HttpResponse:
    projects = chosen_ids(request)
    if shows_demo(request) and (job := _filling_demo()):
        response = render(request, "demo.html", {"job": job})
        response["Refresh"] = "1"
        return response
    if not (active := months.active_days(projects)):
        return render(request, "welcome.html")
    filters = PeriodFilters(request.GET)
    if not filters.is_valid():
        return render(request, "overview.html", {"filters": filters}, status=400)
    selection = movable_selection(filters, projects)
    found = overview(selection)
    now, before = found.totals, found.previous
    context = {
        "filters": filters,
        "query": filters.narrowed({}),
        "overview": found,
        "period_name": period_name(selection),
        "totals": now,
        "this_month": Period.this_month(),
        "concerns": [(concern, _concern_url(request, filters, concern)) for concern in found.concerns],
    }
    if before.requests and not (found.pruned or found.pruned_earlier):
        base_since, base_until = bounds(found.earlier)
        context |= {
            "previous": before,
            "previous_name": period_name(found.earlier),
            "base": {"base_since": time_text(base_since), "base_until": time_text(base_until, is_end=True)},
            "changes": _changes(now, before),
        }
    if now.requests:
        context |= _charts(request, filters, found, active)
    else:
        context["empty"] = why_empty(request, filters, pruned=found.pruned)
    return render(request, "overview.html", context)


def _changes(now: Totals, before: Totals) -> dict[str, str]:
    names = ("spend", "requests", "saved", "lost")
    changes = {name: _change(getattr(now, name), getattr(before, name)) for name in names}
    return changes | {"hit_rate": _change(now.hit_rate, before.hit_rate, points=True)}


def _concern_url(request: HttpRequest, filters: PeriodFilters, concern: Concern) -> str:
    if concern.base:
        base = {"base_since": concern.base.first, "base_until": concern.base.last}
        return _url(request, "explain", {**filters.query_without_period, **concern.filters, **base})
    query = filters.narrowed({"provider": concern.provider, "model": concern.model})
    if concern.kind == "cache":
        return _url(request, "cache", query)
    return _url(request, "logs", flagged(query, concern.filters["flag"]))


def _charts(request: HttpRequest, filters: PeriodFilters, found: Overview, active: Period) -> dict[str, charts.Figure]:
    """Each day leads to its explanation and its requests."""
    first, last = found.period
    if (last - first).days > _MOST_EMPTY_DAYS:
        found = replace(found, period=Period(max(first, active.first), min(last, active.last)))

    def link(page: str, **more: str) -> str:
        return charts.open_ended(_url(request, page, {**filters.query_without_period, **more}))

    links = {
        _("Explain this day"): link("explain"),
        _("Explore it by hour"): link("explore"),
        _("List its requests"): link("logs", sort="spend"),
    }
    spend_bars, rate_bars = [], []
    selected = Span(*filters.bounds())
    for day in found.period.days:
        title, period = day_text(day, "WEEKDAY_DATE_FORMAT"), urlencode(selected.part("day", day).query())
        spend = usd(found.days[day].spend if day in found.days else 0)
        spend_bars.append(charts.Bar(title=f"{title}: {spend}", url_end=period))
        rate_bars.append(charts.Bar(title=title, url_end=period))
    rate_links = links | {_("Its prompt cache"): link("cache")}
    return {
        "spend_chart": charts.with_links(charts.daily_spend(found), links, spend_bars),
        "rate_chart": charts.with_links(charts.hit_rates(found), rate_links, rate_bars),
    }


def _url(request: HttpRequest, name: str, query: Mapping[str, Any]) -> str:
    project = chosen_project_name(request)
    return f"{_path(name)}?{urlencode({'project': project, **query} if project else query, doseq=True)}"


@require_POST
@staff_only
def start_demo(request: HttpRequest) -> HttpResponse:
    try:
        project = demo.project()
    except jobs.JobError as error:
        messages.error(request, str(error))
        return redirect("settings")
    jobs.enqueue(Job.Kind.FILL_DEMO, request.user)
    return redirect(reverse("overview", query={"project": project.name}))

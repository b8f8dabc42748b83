from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy

from dashboard.access import chosen_projects, editable_projects
from dashboard.explore import dimensions, measures, saved
from dashboard.explore.answer import answer
from dashboard.explore.chart import Chart
from dashboard.explore.forms import MOST_DIMENSIONS, PageForm
from dashboard.explore.links import Links
from dashboard.explore.spans import STEPS, Span
from dashboard.explore.table import Table
from dashboard.explore.view import View
from dashboard.filters import PeriodFilters
from dashboard.periods import Period
from dashboard.queries import months, rollups
from dashboard.queries.names import tag_names_around
from dashboard.queries.selection import Selection
from ingest.times import now

_STEP_LABELS = {
    "hour": pgettext_lazy("each bar covers", "Hour"),
    "day": pgettext_lazy("each bar covers", "Day"),
    "week": pgettext_lazy("each bar covers", "Week"),
    "month": pgettext_lazy("each bar covers", "Month"),
}


def explore_page(request: HttpRequest) -> HttpResponse:
    filters = PeriodFilters(request.GET)
    context: dict[str, Any] = {"filters": filters, "other_parameters": PageForm.base_fields}
    if not filters.is_valid():
        return render(request, "explore/explore.html", context, status=400)
    view = View(request, filters)
    links = Links(view)
    current, comparison = answer(view)
    context |= {
        "view": view,
        "links": links,
        "current": current,
        "before": comparison.before if comparison else None,
        "is_running": view.span.until > now(),
        **_controls(view, links),
        **_saving(request),
    }
    if current.table.whole.figures["requests"] or (comparison and comparison.before.table.whole.figures["requests"]):
        context["table"] = Table(view, links, current, comparison)
        context["chart"] = Chart(view, links, current, comparison).figure()
    else:
        context |= _why_empty(view, links)
    return render(request, "explore/explore.html", context)


def _controls(view: View, links: Links) -> dict[str, Any]:
    """There is a list for each dimension in use, and one more."""
    chosen_tags = [name for name in view.group_by if name.startswith("tag:")]
    found_tags = [f"tag:{name}" for name in tag_names_around(view.selection)]
    sections = {
        _("Requests"): [name for name in dimensions.LABELS if name not in STEPS],
        _("Tags"): sorted({*chosen_tags, *found_tags}, key=lambda name: (name.lower(), name)),
        _("Time"): list(STEPS),
    }
    choices = [(title, [(name, dimensions.label_of(name)) for name in names]) for title, names in sections.items()]
    steps = [
        step for step in STEPS if step == view.step or (view.span.fits(step) and not view.span.is_within_one(step))
    ]
    return {
        "measure_choices": list(measures.SECTIONS.items()),
        "dimension_choices": choices,
        "chosen_dimensions": [*view.group_by, ""][:MOST_DIMENSIONS],
        "steps": [(step, _STEP_LABELS[step], links.changed(per=step)) for step in steps],
        "earlier_url": links.during(view.span.previous),
        "later_url": links.during(view.span.following) if view.span.until <= now() else "",
    }


def _saving(request: HttpRequest) -> dict[str, Any]:
    projects, editable = chosen_projects(request), editable_projects(request)
    return {
        "saved_views": [(one, bool(one.owner_id) or one.project in editable) for one in saved.listed(request)],
        "can_share_with": projects[0] if len(projects) == 1 and projects[0] in editable else None,
    }


def _why_empty(view: View, links: Links) -> dict[str, Any]:
    projects = view.selection.projects
    if not (active := months.active_days(projects)):
        return {"has_no_requests": True}
    latest = Period.ending(active.last, 30)
    in_period = Selection(projects, *view.span)
    return {
        "is_filtered_out": bool(view.filters.query_without_period) and rollups.days(in_period).exists(),
        "active": Span(active.start, active.end),
        "all_time_url": links.during(Span(active.start, active.end)),
        "latest_url": links.during(Span(max(latest.start, active.start), latest.end)),
    }

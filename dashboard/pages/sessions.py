from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _

from dashboard import charts, currency, words
from dashboard.access import chosen_ids, stay_in_demo, visible_ids, visible_projects
from dashboard.filters import SessionFilters
from dashboard.pages.emptiness import why_empty
from dashboard.pages.paging import page_of
from dashboard.periods import local
from dashboard.queries import rollups
from dashboard.queries.sessions import sessions
from dashboard.queries.totals import combined, totals_of
from dashboard.queries.turns import CALLS_A_PAGE, Timeline
from ingest.calls.entry import Entry
from ingest.models import Session
from ingest.models.measures import Totals, measure
from pricing.money import usd_text

SESSIONS_A_PAGE = 50
SORTS = {
    "recent": _("Most recent"),
    "spend": _("Highest spend"),
    "lost": _("Most lost"),
    "hit_rate": _("Lowest hit rate"),
}


def sessions_page(request: HttpRequest) -> HttpResponse:
    projects, filters = chosen_ids(request), SessionFilters(request.GET)
    context: dict[str, Any] = {"filters": filters, "sorts": SORTS}
    if not filters.is_valid():
        return render(request, "sessions.html", context, status=400)
    selection, sort, after = filters.selection(projects), filters.cleaned_data["sort"], filters.cleaned_data["after"]
    page, pruned = sessions(selection, sort, SESSIONS_A_PAGE, after), rollups.pruned_among(selection)
    names = {project.pk: project.name for project in visible_projects(request)}
    rows = [(row, names[row.session.project_id]) for row in page.rows]
    context |= {"rows": rows, "next": page.next, "sort": sort, "pruned": pruned}
    if not rows:
        is_past_the_end = bool(after and sessions(selection, sort, 1).rows)
        context["empty"] = why_empty(request, filters, is_past_the_end=is_past_the_end, pruned=pruned)
        context["none_is_rated"] = sort == "hit_rate" and not is_past_the_end and sessions(selection, "recent", 1).rows
    return render(request, "sessions.html", context)


class _Sum(NamedTuple):
    """A totals row."""

    label: words.Text
    totals: Totals
    calls: Timeline

    @property
    def left_out(self) -> int:
        return self.totals.input - self.totals.reported_input + self.totals.exempt_input


def session_page(request: HttpRequest, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.select_related("project"), pk=pk, project_id__in=visible_ids(request))
    stay_in_demo(request, session.project)
    currency.use_rate_of(local(session.last_seen).date())
    totals, timeline = totals_of(session), Timeline.of(session.pk)
    page, breaks = page_of(request, timeline, CALLS_A_PAGE), timeline.breaks()
    break_page = Paginator(breaks, CALLS_A_PAGE).get_page(request.GET.get("breaks"))
    turns = list(page)
    entries = [turn.entry for turn in turns]
    sums = [_Sum(_("Total"), totals, timeline)]
    if page.has_other_pages():
        shown = timeline.between(page.start_index(), page.end_index())
        sums = [_Sum(_("This page"), combined(map(Totals._make, measure(entries))), shown), *sums]
    context = {
        "session": session,
        "totals": totals,
        "query": {"project": session.project.name, "session_id": session.session_id},
        "span": session.last_seen - session.first_seen,
        "page": page,
        "sums": sums,
        "places": _places([totals, *entries]),
        "lanes": len({(entry.thread, entry.model) for entry in entries}) > 1,
        "breaks": breaks,
        "break_page": break_page,
        "others": timeline.without(breaks),
        "left_out": timeline.left_out(),
        "unreported_input": totals.input - totals.reported_input,
        "chart": charts.turns(turns),
    }
    return render(request, "session.html", context)


def _places(rows: list[Totals | Entry]) -> int:
    """The decimals that the most exact amount needs, so that each column lines up and adds up."""
    amounts = (amount for row in rows for amount in (row.cost or 0, row.spend, row.lost))
    return max(4, *(len(usd_text(amount).partition(".")[2]) for amount in amounts))

from collections.abc import Iterator
from typing import NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _

from dashboard import charts, words
from dashboard.access import chosen_ids, stay_in_demo, visible_ids, visible_projects
from dashboard.pages.paging import page_of
from dashboard.queries import months
from dashboard.queries.sessions import sessions
from dashboard.queries.totals import combined, totals_of
from dashboard.queries.turns import CALLS_A_PAGE, Timeline
from dashboard.session_filters import SessionFilters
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
PERIODS = {"": _("All time"), "7": _("7 days"), "30": _("30 days"), "90": _("90 days")}


def sessions_page(request: HttpRequest) -> HttpResponse:
    projects, filters = chosen_ids(request), SessionFilters(request.GET)
    given = {name: [value for value in request.GET.getlist(name) if value] for name in filters.fields}
    query = {name: values for name, values in given.items() if values and name not in ("sort", "after")}
    context = {
        "filters": filters,
        "query": query,
        "chips": list(_chips(filters, query)),
        "verdicts": {name: verdict for name, verdict in words.VERDICTS.items() if name not in given["verdict"]},
        "periods": PERIODS,
        "days": None if query.keys() & {"month", "since", "until"} else request.GET.get("days", ""),
        "sorts": SORTS,
        **months.names_in_use(projects),
    }
    if not filters.is_valid():
        return render(request, "sessions.html", context, status=400)
    sort = filters.cleaned_data["sort"]
    page = sessions(filters.selection(projects), sort, SESSIONS_A_PAGE, filters.cleaned_data["after"])
    names = {project.pk: project.name for project in visible_projects(request)}
    rows = [(row, names[row.session.project_id]) for row in page.rows]
    return render(request, "sessions.html", context | {"rows": rows, "next": page.next, "sort": sort})


def _chips(filters: SessionFilters, query: dict[str, list[str]]) -> Iterator[tuple[str, str, str]]:
    """The name, value and wording of each filter in force, to show it and to remove it by."""
    for name, values in query.items():
        choices = dict(getattr(filters.fields[name], "choices", ()))
        for value in values if name != "q" else ():
            yield name, value, f"{filters[name].label}: {choices.get(value, value)}"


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

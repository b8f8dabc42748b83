from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _

from dashboard import charts, words
from dashboard.access import chosen_ids, stay_in_demo, visible_ids
from dashboard.pages.paging import page_of
from dashboard.params import SessionOrder
from dashboard.queries import sessions
from dashboard.queries.totals import totals_of
from ingest.models import Session

SORTS = {
    "recent": _("Most recent"),
    "spend": _("Highest spend"),
    "lost": _("Most lost"),
    "hit_rate": _("Lowest hit rate"),
}


def sessions_page(request: HttpRequest) -> HttpResponse:
    projects, order = chosen_ids(request), SessionOrder(request.GET).checked()
    name = request.GET.get("q", "").strip()
    if name:
        match = sessions.session_named(projects, name)
        page = sessions.SessionPage([match] if match else [], None)
    else:
        page = sessions.sessions(projects, order["sort"], 50, order["after"])
    rows = [(row, totals_of(row)) for row in page.sessions]
    return render(request, "sessions.html", {"rows": rows, "next": page.next, "sort": order["sort"], "sorts": SORTS})


def session_page(request: HttpRequest, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.select_related("project"), pk=pk, project_id__in=visible_ids(request))
    stay_in_demo(request, session.project)
    timeline = sessions.Timeline(session.pk)
    page = page_of(request, timeline, 100)
    turns = list(page)
    context = {
        "session": session,
        "totals": totals_of(session),
        "query": {"project": session.project.name, "session_id": session.session_id},
        "span": session.last_seen - session.first_seen,
        "page": page,
        "lanes": len({(turn.entry.thread, turn.entry.model) for turn in turns}) > 1,
        "costliest": [(turn, words.VERDICTS[turn.entry.verdict]) for turn in timeline.costliest(3)],
        "chart": charts.turns(turns),
    }
    return render(request, "session.html", context)

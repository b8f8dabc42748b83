from django.http import Http404, HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api import shapes
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.pruned import Pruned
from dashboard.api.requests import Limit
from dashboard.filters import SessionFilters
from dashboard.queries import rollups, sessions


class Session(shapes.Totals):
    session_id: str
    project: str
    first_seen: str
    last_seen: str


class SessionList(Struct):
    results: list[Session]
    next: str | None
    pruned: Pruned | None


def _shape(row: sessions.Row, projects: dict[int, str]) -> Session:
    times = shapes.instant(row.first_seen), shapes.instant(row.last_seen)
    return Session.of(row.totals, row.session.session_id, projects[row.session.project_id], *times)


class SessionsView(ReadView):
    @documented("list_sessions", SessionList, SessionFilters, Limit)
    def get(self, request: Request) -> HttpResponse:
        """Sessions, each with the totals of its matching requests. List one's turns with `/requests?session_id=`."""
        filters, names = SessionFilters(request.GET), self.project_names
        selection, given = filters.selection(chosen_ids(request)), filters.checked()
        rows, cursor = sessions.sessions(selection, given["sort"], Limit(request.GET).size(), given["after"])
        next_url = self.next_url(after=cursor) if cursor else None
        pruned = Pruned.of(rollups.pruned_among(selection))
        return reply(SessionList([_shape(row, names) for row in rows], next_url, pruned))


class SessionView(ReadView):
    @documented("get_session", Session)
    def get(self, request: Request, session_id: str) -> HttpResponse:
        """A session's totals. If projects share the id, name one, or list them all with `/sessions?session_id=`."""
        if session := sessions.session_named(chosen_ids(request), session_id):
            return reply(_shape(sessions.Row.whole(session), self.project_names))
        raise Http404("There is no such session.")

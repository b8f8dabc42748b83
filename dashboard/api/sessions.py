from django.http import Http404, HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api import shapes
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.requests import Limit
from dashboard.params import SessionOrder
from dashboard.queries import sessions
from dashboard.queries.totals import totals_of
from ingest import models


class Session(shapes.Totals):
    session_id: str
    project: str
    first_seen: str
    last_seen: str


class SessionList(Struct):
    results: list[Session]
    next: str | None


def _shape(row: models.Session, projects: dict[int, str]) -> Session:
    times = shapes.instant(row.first_seen), shapes.instant(row.last_seen)
    return Session.of(totals_of(row), row.session_id, projects[row.project_id], *times)


class SessionsView(ReadView):
    @documented("list_sessions", SessionList, SessionOrder, Limit)
    def get(self, request: Request) -> HttpResponse:
        """Sessions. List one's turns with `/requests?session_id=`."""
        order, names = SessionOrder(request.GET).checked(), self.project_names
        rows, cursor = sessions.sessions(chosen_ids(request), order["sort"], Limit(request.GET).size(), order["after"])
        return reply(SessionList([_shape(row, names) for row in rows], self.next_url(after=cursor) if cursor else None))


class SessionView(ReadView):
    @documented("get_session", Session)
    def get(self, request: Request, session_id: str) -> HttpResponse:
        """A session's totals."""
        if row := sessions.session_named(chosen_ids(request), session_id):
            return reply(_shape(row, self.project_names))
        raise Http404("There is no such session.")

"""Lists sessions. Under filters, a session's figures are those of its requests that match."""

from dataclasses import replace
from heapq import nlargest, nsmallest
from typing import NamedTuple

from django.db.models import Max, Min, Q, QuerySet, Sum

from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from dashboard.queries.totals import grouped, totals_of
from ingest.models import Request, Session
from ingest.models.measures import Totals

ORDERS = {"recent": "last_seen", "spend": "spend", "lost": "lost", "hit_rate": "hit_rate"}
_SUMS = {"recent": Max("timestamp"), "spend": Sum("spend"), "lost": Sum("lost")}
_NO_HIT_RATE = 2.0  # sorts after every real one

Place = tuple[float, int]  # a session's value in the order, and its primary key


class Row(NamedTuple):
    session: Session
    totals: Totals
    first_seen: int
    last_seen: int

    @classmethod
    def whole(cls, session: Session) -> "Row":
        return cls(session, totals_of(session), session.first_seen, session.last_seen)


class SessionPage(NamedTuple):
    rows: list[Row]
    next: str | None


def sessions(selection: Selection, sort: str, limit: int, after: Place | None = None) -> SessionPage:
    """Keyset-paged. The worst hit rate comes first, and sessions with none are left out of that order."""
    whole, requests = _sources(selection)
    falling = sort != "hit_rate"
    places = _places_of_requests(requests, sort)
    if not (selection.any_id or "session_id" in selection.only):
        places = [place for place in places if falling or place[0] != _NO_HIT_RATE]
    if after:
        places = [place for place in places if (place < after if falling else place > after)]
    in_part = {pk for _, pk in places}
    for project in selection.projects:
        places += _places_of_sessions(whole.filter(project_id=project), ORDERS[sort], falling, limit + 1, after)
    places = (nlargest if falling else nsmallest)(limit + 1, places)

    shown = [pk for _, pk in places[:limit]]
    rows = {pk: Row.whole(session) for pk, session in Session.objects.in_bulk(shown).items()}
    matching = requests.filter(session_pk__in=in_part.intersection(rows))
    totals = grouped(matching, "session_pk")
    for pk, first, last in matching.values_list("session_pk").annotate(Min("timestamp"), Max("timestamp")):
        if pk in totals:
            rows[pk] = Row(rows[pk].session, totals[pk], first, last)
    cursor = "{!r}_{}".format(*places[limit - 1]) if len(places) > limit else None
    return SessionPage([rows[pk] for pk in shown if pk in rows], cursor)


def _sources(selection: Selection) -> tuple[QuerySet[Session], QuerySet[Request]]:
    """The sessions that match whole, whose stored sums serve, and the matching requests of all the others."""
    if replace(selection, since=None, until=None) != Selection(selection.projects):
        pks = [pk for (pk,) in scan(selection, "SELECT id FROM $requests WHERE session_pk > 0")]
        return Session.objects.none(), Request.objects.filter(pk__in=pks)
    whole, cut = Session.objects.all(), Q(pk__in=[])
    requests = Request.objects.filter(session_pk__gt=0)
    if since := selection.since:
        whole, requests = whole.filter(first_seen__gte=since), requests.filter(timestamp__gte=since)
        cut |= Q(first_seen__lt=since, last_seen__gte=since)
    if until := selection.until:
        whole, requests = whole.filter(last_seen__lt=until), requests.filter(timestamp__lt=until)
        cut |= Q(first_seen__lt=until, last_seen__gte=until)
    cut_sessions = Session.objects.filter(cut, project_id__in=selection.projects)
    return whole, requests.filter(session_pk__in=cut_sessions.values("pk"))


def _places_of_requests(requests: QuerySet[Request], sort: str) -> list[Place]:
    if sort in _SUMS:
        return [(value, pk) for pk, value in requests.values_list("session_pk").annotate(value=_SUMS[sort])]
    rates = ((totals.hit_rate, pk) for pk, totals in grouped(requests, "session_pk").items())
    return [(_NO_HIT_RATE if rate is None else rate, pk) for rate, pk in rates]


def _places_of_sessions(
    rows: QuerySet[Session], column: str, falling: bool, count: int, after: Place | None
) -> list[Place]:
    sign, beyond = ("-", "lt") if falling else ("", "gt")
    rows = rows.filter(**{f"{column}__isnull": False}).order_by(f"{sign}{column}", f"{sign}id")
    runs = [rows]
    if after:
        # Many sessions may share a value, such as nothing lost, so the rest of that value is its own range.
        value, pk = after
        runs = [rows.filter(**{column: value, f"id__{beyond}": pk}), rows.filter(**{f"{column}__{beyond}": value})]
    return [place for run in runs for place in run.values_list(column, "id")[:count]]


def session_named(projects: tuple[int, ...], session_id: str) -> Session | None:
    """If several projects have the id, the one that was used last."""
    if "\0" in session_id:
        return None
    found = Session.objects.filter(project_id__in=projects, session_id=session_id)
    return max(found, key=lambda session: session.last_seen, default=None)

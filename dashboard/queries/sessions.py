"""Lists sessions. Under filters, a session's figures are those of its requests that match."""

from heapq import nlargest, nsmallest
from typing import NamedTuple

from django.db.models import QuerySet

from dashboard.queries.figures import FIGURES, TOTALS
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from dashboard.queries.totals import totals_of
from ingest.columns import duck
from ingest.models import Session
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot

ORDERS = {"recent": "last_seen", "spend": "spend", "lost": "lost", "hit_rate": "hit_rate"}  # a figure, and a column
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
    is_filtered, falling = selection != Selection(selection.projects), sort != "hit_rate"
    with snapshot():
        find_places = _places_of_matching if is_filtered else _places_of_whole
        places = find_places(selection, ORDERS[sort], falling, limit + 1, after)
        shown = [pk for _, pk in places[:limit]]
        found = Session.objects.in_bulk(shown)
        rows = _matching_parts(selection, found) if is_filtered else {pk: Row.whole(found[pk]) for pk in found}
    cursor = "{!r}_{}".format(*places[limit - 1]) if len(places) > limit else None
    return SessionPage([rows[pk] for pk in shown if pk in rows], cursor)


def _places_of_matching(
    selection: Selection, figure: str, falling: bool, count: int, after: Place | None
) -> list[Place]:
    value = FIGURES[figure].sql
    if figure == "hit_rate" and (selection.any_id or "session_id" in selection.only):
        value = f"coalesce({value}, {_NO_HIT_RATE})"  # a session that is asked for by id is always listed
    direction, beyond = ("DESC", "<") if falling else ("ASC", ">")
    condition, parameters = "value IS NOT NULL", {}
    if after:
        condition = f"value {beyond} $value OR (value = $value AND session_pk {beyond} $pk)"
        parameters = {"value": after[0], "pk": after[1]}
    statement = f"""SELECT value, session_pk FROM (
            SELECT {value} AS value, session_pk FROM $requests WHERE session_pk > 0 GROUP BY session_pk
        ) WHERE {condition} ORDER BY value {direction}, session_pk {direction} LIMIT {count:d}"""
    return scan(selection, statement, parameters)


def _matching_parts(selection: Selection, found: dict[int, Session]) -> dict[int, Row]:
    if not found:
        return {}
    start = min(session.first_seen for session in found.values())
    end = max(session.last_seen for session in found.values()) + 1
    columns = ", ".join(FIGURES[name].sql for name in ("first_seen", "last_seen", *TOTALS))
    statement = f"""SELECT session_pk, {columns} FROM $requests
        WHERE session_pk IN ({duck.numbers(found)}) GROUP BY session_pk"""
    rows = scan(selection.during(start, end), statement)
    return {pk: Row(found[pk], Totals._make(sums), first, last) for pk, first, last, *sums in rows}


def _places_of_whole(selection: Selection, column: str, falling: bool, count: int, after: Place | None) -> list[Place]:
    """From the sessions' stored sums, through each project's index."""
    places = []
    for project in selection.projects:
        places += _first_places(Session.objects.filter(project_id=project), column, falling, count, after)
    return (nlargest if falling else nsmallest)(count, places)


def _first_places(rows: QuerySet[Session], column: str, falling: bool, count: int, after: Place | None) -> list[Place]:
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

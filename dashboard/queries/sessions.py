"""Lists sessions. Under filters, a session's figures are those of its requests that match."""

from heapq import nlargest, nsmallest
from typing import Any, NamedTuple

from django.db.models import QuerySet

from dashboard.queries.figures import FIGURES, TOTALS
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from dashboard.queries.totals import totals_of
from ingest.columns import duck
from ingest.models import Session
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot

# Each name is a figure, and a column. Cost tells apart the sessions that a subscription covers, which spend nothing.
ORDERS = {"recent": ("last_seen",), "spend": ("spend", "cost"), "lost": ("lost",), "hit_rate": ("hit_rate",)}
_NO_HIT_RATE = 2.0  # sorts after every real one

Order = tuple[str, ...]
Place = tuple[Any, ...]  # a session's values in the order, and then its primary key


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
        shown = [place[-1] for place in places[:limit]]
        found = Session.objects.in_bulk(shown)
        rows = _matching_parts(selection, found) if is_filtered else {pk: Row.whole(found[pk]) for pk in found}
    cursor = "_".join(map(repr, places[limit - 1])) if len(places) > limit else None
    return SessionPage([rows[pk] for pk in shown if pk in rows], cursor)


def _places_of_matching(
    selection: Selection, order: Order, falling: bool, count: int, after: Place | None
) -> list[Place]:
    values = {f"by_{figure}": FIGURES[figure].sql for figure in order}
    if "hit_rate" in order and (selection.any_id or "session_id" in selection.only):
        # A session that is asked for by id is always listed.
        values["by_hit_rate"] = f"coalesce({values['by_hit_rate']}, {_NO_HIT_RATE})"
    columns = [*values, "session_pk"]
    direction, beyond = ("DESC", "<") if falling else ("ASC", ">")
    condition, parameters = f"{columns[0]} IS NOT NULL", {}
    if after:
        condition = f"session_pk {beyond} $last_session_pk"
        for name in reversed(values):
            condition = f"{name} {beyond} $last_{name} OR ({name} = $last_{name} AND ({condition}))"
        parameters = {f"last_{name}": value for name, value in zip(columns, after, strict=True)}
    figures = ", ".join(f"{sql} AS {name}" for name, sql in values.items())
    ordering = ", ".join(f"{name} {direction}" for name in columns)
    statement = f"""SELECT {", ".join(columns)} FROM (
            SELECT {figures}, session_pk FROM $requests WHERE session_pk > 0 GROUP BY session_pk
        ) WHERE {condition} ORDER BY {ordering} LIMIT {count:d}"""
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


def _places_of_whole(selection: Selection, order: Order, falling: bool, count: int, after: Place | None) -> list[Place]:
    """From the sessions' stored sums, through each project's index."""
    places = []
    for project in selection.projects:
        places += _first_places(Session.objects.filter(project_id=project), order, falling, count, after)
    return (nlargest if falling else nsmallest)(count, places)


def _first_places(rows: QuerySet[Session], order: Order, falling: bool, count: int, after: Place | None) -> list[Place]:
    sign, beyond = ("-", "lt") if falling else ("", "gt")
    columns = [*order, "id"]
    rows = rows.filter(**{f"{order[0]}__isnull": False}).order_by(*(f"{sign}{name}" for name in columns))
    runs = [rows]
    if after:
        # Many sessions may share a value, such as nothing lost, so the rest of that value is its own range.
        runs = []
        for name, value in zip(columns, after, strict=True):
            runs.append(rows.filter(**{f"{name}__{beyond}": value}))
            rows = rows.filter(**{name: value})
    return [place for run in runs for place in run.values_list(*columns)[:count]]


def session_named(projects: tuple[int, ...], session_id: str) -> Session | None:
    """If several projects have the id, the one that was used last."""
    if "\0" in session_id:
        return None
    found = Session.objects.filter(project_id__in=projects, session_id=session_id)
    return max(found, key=lambda session: session.last_seen, default=None)

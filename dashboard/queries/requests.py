"""Lists a selection's requests. The column copy finds and sorts them, and the database has the rest of each."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from dashboard.queries.scan import scan, stream
from dashboard.queries.selection import Selection
from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.models import Request

# The largest comes first, and an unknown value last.
SORTS = {
    "recent": "timestamp",
    "spend": "spend",
    "lost": "lost",
    "input": "input",
    "output": "coalesce(output, -1)",
    "latency": "coalesce(latency_ms, -1)",
}
_ENTRIES_PER_READ = 2000


class Cursor(NamedTuple):
    """A request's place in an order."""

    value: int
    pk: int

    def __str__(self) -> str:
        return f"{self.value}.{self.pk}"


class Page(NamedTuple):
    entries: list[Entry]
    next: Cursor | None  # the `before` of the page that follows
    previous: Cursor | None  # the `after` of the page that precedes


def page(
    selection: Selection, limit: int, sort: str = "recent", before: Cursor | None = None, after: Cursor | None = None
) -> Page:
    """The requests that rank just below `before`, or else just above `after`, or else first."""
    if after and not before:
        above = _places(selection, sort, limit + 1, after, rising=True)
        if len(above) > limit:
            shown = above[:limit][::-1]
            return Page(entries_at([place.pk for place in shown]), next=shown[-1], previous=shown[0])
    found = _places(selection, sort, limit + 1, before, rising=False)
    shown = found[:limit]
    return Page(
        entries_at([place.pk for place in shown]),
        next=shown[-1] if len(found) > limit else None,
        previous=shown[0] if shown and before else before,
    )


def every(selection: Selection, sort: str = "recent") -> Iterator[Entry]:
    """All of them, in bounded memory and with no transaction held open."""
    rows = stream(selection, f"SELECT id FROM $requests ORDER BY {SORTS[sort]} DESC, id DESC")
    while pks := [pk for (pk,) in islice(rows, _ENTRIES_PER_READ)]:
        yield from entries_at(pks)


def entries_at(pks: Sequence[int]) -> list[Entry]:
    """In that order, less any that was deleted since its key was read."""
    found = {entry.id: entry for entry in store.entries(Request.objects.filter(pk__in=pks))}
    return [found[pk] for pk in pks if pk in found]


def _places(selection: Selection, sort: str, count: int, start: Cursor | None, *, rising: bool) -> list[Cursor]:
    column = SORTS[sort]
    direction, beyond = ("ASC", ">") if rising else ("DESC", "<")
    condition = "true"
    if start:
        value, pk = start
        condition = f"{column} {beyond}= {value:d} AND ({column} {beyond} {value:d} OR id {beyond} {pk:d})"
    order = f"{column} {direction}, id {direction}"
    rows = scan(selection, f"SELECT {column}, id FROM $requests WHERE {condition} ORDER BY {order} LIMIT {count:d}")
    return list(map(Cursor._make, rows))

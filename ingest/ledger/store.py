"""Loads and saves entries."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

from django.db.models import QuerySet
from msgspec.structs import astuple

from ingest.calls.entry import COLUMNS, Entry
from ingest.models import Request, Tombstone
from ingest.runtime import sql
from pricing.card import Card
from pricing.models import RateCard

TABLE = Request._meta.db_table
FIELDS = sql.quoted(COLUMNS, "r.")


def entries(requests: QuerySet[Request]) -> list[Entry]:
    return list(starmap(Entry, requests.values_list(*COLUMNS)))


def in_time_order(requests: QuerySet[Request], size: int = 2000) -> Iterator[list[Entry]]:
    """Oldest first, a page at a time, holding no transaction open. Give it one project's requests."""
    page = entries(requests.order_by("timestamp", "id")[:size])
    while page:
        last = page[-1]
        timestamp, pk = last.timestamp, last.id
        yield page
        # The newer bound comes first, since SQLite seeks by the first of two.
        rest = Request.objects.filter(timestamp__gte=timestamp).exclude(timestamp=timestamp, id__lte=pk) & requests
        page = entries(rest.order_by("timestamp", "id")[:size])


def by_call_id(project_id: int, call_ids: Iterable[str]) -> dict[str, Entry]:
    statement = f"SELECT {FIELDS} FROM wanted CROSS JOIN {TABLE} r WHERE r.project_id = (SELECT %s) AND call_id = k0"
    found = starmap(Entry, sql.for_each(statement, [(call_id,) for call_id in call_ids], [project_id]))
    return {entry.call_id: entry for entry in found}


def pruned(project_id: int, call_ids: Iterable[str]) -> list[str]:
    table = Tombstone._meta.db_table
    statement = f"SELECT k0 FROM wanted CROSS JOIN {table} t WHERE t.project_id = (SELECT %s) AND t.call_id = k0"
    return [call_id for (call_id,) in sql.for_each(statement, [(call_id,) for call_id in call_ids], [project_id])]


def add(new: Sequence[Entry]) -> None:
    sql.insert(Request, COLUMNS, list(map(astuple, new)))


def update(pairs: Sequence[tuple[Entry, Entry]]) -> None:
    """Sets only the columns that some entry changed, which spares the other columns' indexes."""
    if not pairs:
        return
    before, after = [astuple(old) for old, _ in pairs], [astuple(new) for _, new in pairs]
    columns = zip(COLUMNS, zip(*before, strict=True), zip(*after, strict=True), strict=True)
    if changed := [name for name, old, new in columns if old != new]:
        sql.replace(Request, COLUMNS, after, changed)


def save_cards(cards: dict[int, Card]) -> None:
    sql.insert(RateCard, ("id", "text"), [(card_id, cards[card_id].text) for card_id in sorted(cards)], "DO NOTHING")

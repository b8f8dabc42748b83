"""Keeps `CallKey`, the table that leads from a key to its requests."""

from collections.abc import Sequence
from contextlib import nullcontext

from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.ledger.locks import writing
from ingest.models import CallKey, Request
from ingest.runtime import sql

_PAGE = 2000
_TABLE = CallKey._meta.db_table
_COLUMNS = ("project_id", "role", "name", "timestamp", "request_pk")


def rows_of(entries: Sequence[Entry]) -> list[tuple[int, str, str, int, int]]:
    return [
        (entry.project_id, str(key.role), key.name, entry.timestamp, entry.id)
        for entry in entries
        if entry.keys
        for key in entry.key_values
    ]


def update(before: Sequence[Entry], after: Sequence[Entry]) -> None:
    """Writes only the rows that differ."""
    old, new = set(rows_of(before)), rows_of(after)
    sql.delete(CallKey, _COLUMNS, list(old.difference(new)))
    sql.insert(CallKey, _COLUMNS, sorted(row for row in new if row not in old))


def missing(rows: Sequence[sql.Row]) -> list[sql.Row]:
    """Those of these rows that the table lacks."""
    wanted = [f"k{n}" for n in range(len(_COLUMNS))]
    same = " AND ".join(f'stored."{column}" = {name}' for column, name in zip(_COLUMNS, wanted, strict=True))
    stored = f"SELECT 1 FROM {_TABLE} stored WHERE {same}"
    return list(sql.for_each(f"SELECT {', '.join(wanted)} FROM wanted WHERE NOT EXISTS ({stored})", rows))


def add_missing(rows: Sequence[sql.Row]) -> None:
    sql.insert(CallKey, _COLUMNS, rows, "DO NOTHING")


def surplus() -> list[sql.Row]:
    """The rows that no request accounts for. It reads the whole table, and each row's request."""
    found = []
    page = _page_after(None)
    while page:
        found += _unaccounted(page)
        page = _page_after(page[-1])
    return found


def delete_surplus(rows: Sequence[sql.Row]) -> None:
    """Each is checked again under its project's lock, since its request may have changed meanwhile."""
    for row in rows:
        project_id = Request.objects.filter(pk=row[-1]).values_list("project_id", flat=True).first()
        with writing(project_id) if project_id else nullcontext():
            sql.delete(CallKey, _COLUMNS, _unaccounted([row]))


def _page_after(row: sql.Row | None) -> list[sql.Row]:
    columns = sql.quoted(_COLUMNS)
    after = f"WHERE ({columns}) > ({', '.join(['%s'] * len(row))})" if row else ""
    return sql.query(f"SELECT {columns} FROM {_TABLE} {after} ORDER BY {columns} LIMIT {_PAGE}", row or ())


def _unaccounted(rows: Sequence[sql.Row]) -> list[sql.Row]:
    right = set(rows_of(store.entries(Request.objects.filter(pk__in={row[-1] for row in rows}))))
    return [row for row in rows if row not in right]

"""The tables that only lead to requests: by a label, and by a key."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from django.db.models import Model

from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.ledger.labels import label_id, labels_of
from ingest.ledger.locks import writing
from ingest.models import CallKey, Label, Request
from ingest.runtime import sql

_PAGE = 2000


class Index(NamedTuple):
    name: str
    model: type[Model]
    columns: tuple[str, ...]  # the last is `request_pk`
    rows_of: Callable[[Sequence[Entry]], list[tuple[int | str, ...]]]

    def size(self) -> int:
        return self.model._default_manager.count()

    def missing(self, rows: Sequence[sql.Row]) -> list[sql.Row]:
        """Those of these rows that the table lacks."""
        wanted = [f"k{n}" for n in range(len(self.columns))]
        same = " AND ".join(f'stored."{column}" = {name}' for column, name in zip(self.columns, wanted, strict=True))
        stored = f"SELECT 1 FROM {self.model._meta.db_table} stored WHERE {same}"
        return list(sql.for_each(f"SELECT {', '.join(wanted)} FROM wanted WHERE NOT EXISTS ({stored})", rows))

    def surplus(self) -> list[sql.Row]:
        """The rows that no request accounts for. It reads the whole table, and each row's request."""
        found = []
        page = self._page_after(None)
        while page:
            found += self._unaccounted(page)
            page = self._page_after(page[-1])
        return found

    def delete_surplus(self, rows: Sequence[sql.Row]) -> None:
        """Each is checked again under its project's lock, since its request may have changed meanwhile."""
        for row in rows:
            project_id = Request.objects.filter(pk=row[-1]).values_list("project_id", flat=True).first()
            with writing(project_id) if project_id else nullcontext():
                sql.delete(self.model, self.columns, self._unaccounted([row]))

    def _page_after(self, row: sql.Row | None) -> list[sql.Row]:
        columns = sql.quoted(self.columns)
        after = f"WHERE ({columns}) > ({', '.join(['%s'] * len(row))})" if row else ""
        table = self.model._meta.db_table
        return sql.query(f"SELECT {columns} FROM {table} {after} ORDER BY {columns} LIMIT {_PAGE}", row or ())

    def _unaccounted(self, rows: Sequence[sql.Row]) -> list[sql.Row]:
        right = set(self.rows_of(store.entries(Request.objects.filter(pk__in={row[-1] for row in rows}))))
        return [row for row in rows if row not in right]


def _label_rows(entries: Sequence[Entry]) -> list[tuple[int | str, ...]]:
    return [
        (label_id(entry.project_id, dimension, value), entry.timestamp, entry.id)
        for entry in entries
        for dimension, value in labels_of(entry)
    ]


def _key_rows(entries: Sequence[Entry]) -> list[tuple[int | str, ...]]:
    return [
        (entry.project_id, str(key.role), key.name, entry.timestamp, entry.id)
        for entry in entries
        if entry.keys
        for key in entry.key_values
    ]


INDEXES = (
    Index("labels", Label, ("label", "timestamp", "request_pk"), _label_rows),
    Index("keys", CallKey, ("project_id", "role", "name", "timestamp", "request_pk"), _key_rows),
)


def update(before: Sequence[Entry], after: Sequence[Entry]) -> None:
    """Writes only the rows that differ."""
    for index in INDEXES:
        old, new = set(index.rows_of(before)), index.rows_of(after)
        if old:
            sql.delete(index.model, index.columns, list(old.difference(new)))
        sql.insert(index.model, index.columns, sorted(row for row in new if row not in old))

"""Statements over many rows at once. The ORM spends more on each row than the whole budget for an event."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import connection
from django.db.models import Model

from ingest.runtime.engines import engine
from ingest.runtime.engines.base import Row, query, quoted

__all__ = ["Row", "delete", "for_each", "insert", "new_ids", "query", "quoted", "replace", "snapshot", "update"]
_KEYS_PER_LOOKUP = 2000  # bounds the rows that one statement gives
_in_snapshot = ContextVar("in_snapshot", default=False)


def insert(model: type[Model], columns: tuple[str, ...], rows: Sequence[Row], conflict: str = "") -> None:
    """`conflict` follows ON CONFLICT."""
    if rows:
        engine().insert(model, columns, rows, f"ON CONFLICT {conflict}" if conflict else "")


def replace(model: type[Model], columns: tuple[str, ...], rows: Sequence[Row], changing: Sequence[str]) -> None:
    """Inserts rows, or sets the `changing` columns of those whose id exists."""
    insert(model, columns, rows, "(id) DO UPDATE SET " + ", ".join(f'"{c}" = excluded."{c}"' for c in changing))


def update(model: type[Model], columns: tuple[str, ...], rows: Sequence[Row]) -> None:
    """Each row has the new values of `columns`, and then its id."""
    if rows:
        engine().update(model, columns, rows)


def delete(model: type[Model], columns: tuple[str, ...], keys: Sequence[Row]) -> None:
    if keys:
        engine().delete(model, columns, keys)


def for_each(statement: str, keys: Sequence[Row], params: Row = ()) -> Iterator[Any]:
    """Runs a query that reads the table `wanted`, whose rows are `keys` and whose columns are k0, k1 and so on.

    Write it as `wanted CROSS JOIN`, so that the keys are read first. Give a project as `(SELECT %s)`: a planner
    would take one that is newer than its statistics for empty, and read all its rows through any index.
    """
    for start in range(0, len(keys), _KEYS_PER_LOOKUP):
        yield from engine().for_each(statement, keys[start : start + _KEYS_PER_LOOKUP], params)


def new_ids(model: type[Model], count: int) -> Sequence[int]:
    """Ids for rows that the caller will insert while it holds the write lock."""
    return engine().new_ids(model, count) if count else []


@contextmanager
def snapshot() -> Iterator[None]:
    """A read-only transaction that sees one moment, and does not hold up writers."""
    if connection.in_atomic_block or _in_snapshot.get():
        yield
        return
    query(engine().begin_snapshot)
    _in_snapshot.set(True)
    try:
        yield
    finally:
        _in_snapshot.set(False)
        query("ROLLBACK")

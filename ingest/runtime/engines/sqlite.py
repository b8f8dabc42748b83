import fcntl
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

from django.conf import settings
from django.db import DataError, connection
from django.db.backends.utils import CursorWrapper
from django.db.models import Model

from ingest.runtime.engines.base import Engine, Row, as_json, query, quoted

_ROWS_PER_INSERT = 20  # several rows to a statement share its fixed costs

# For a type with no adapter, the driver makes two failing searches for one, which take longer than to bind ten values.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), lambda nothing: nothing)


class SQLite(Engine):
    is_a_file = True
    begin_snapshot = "BEGIN"
    lock_row = ""  # a writing transaction holds the whole file
    json_array = "json_group_array(%(expressions)s)"

    def __init__(self) -> None:
        self._one_batch = Lock()

    def insert(self, model: type[Model], columns: tuple[str, ...], rows: Sequence[Row], on_conflict: str) -> None:
        # OR FAIL spares the statement a journal of its own.
        start = f"INSERT OR FAIL INTO {model._meta.db_table} ({quoted(columns)})"
        grouped = len(rows) - len(rows) % _ROWS_PER_INSERT
        groups = [
            list(chain.from_iterable(rows[n : n + _ROWS_PER_INSERT])) for n in range(0, grouped, _ROWS_PER_INSERT)
        ]
        with _cursor() as cursor:
            if groups:
                cursor.executemany(f"{start} {_values(_ROWS_PER_INSERT, len(columns))} {on_conflict}", groups)
            if rows[grouped:]:
                cursor.executemany(f"{start} {_values(1, len(columns))} {on_conflict}", rows[grouped:])

    def update(self, model: type[Model], columns: tuple[str, ...], rows: Sequence[Row]) -> None:
        assignments = ", ".join(f'"{column}" = ?' for column in columns)
        with _cursor() as cursor:
            cursor.executemany(f"UPDATE OR FAIL {model._meta.db_table} SET {assignments} WHERE id = ?", rows)

    def delete(self, model: type[Model], columns: tuple[str, ...], keys: Sequence[Row]) -> None:
        condition = " AND ".join(f'"{column}" = ?' for column in columns)
        with _cursor() as cursor:
            cursor.executemany(f"DELETE FROM {model._meta.db_table} WHERE {condition}", keys)

    def for_each(self, statement: str, keys: Sequence[Row], params: Row) -> list[Any]:
        """The keys go as one parameter, so that the statement is compiled once for any number of them."""
        fields = ", ".join(f"json_extract(value, '$[{n}]') AS k{n}" for n in range(len(keys[0])))
        wanted = f"WITH wanted AS MATERIALIZED (SELECT {fields} FROM json_each(?))"
        placeholders = ("?",) * len(params)
        with _cursor() as cursor:
            cursor.execute(f"{wanted} {statement % placeholders}", [as_json(keys), *params])
            return cursor.fetchall()

    def new_ids(self, model: type[Model], count: int) -> Sequence[int]:
        ((last,),) = query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        return range(last + 1, last + 1 + count)

    def write_queue(self) -> AbstractContextManager[object]:
        """SQLite's own busy handler polls, so writers that wait on a file lock get their turn far sooner."""
        if connection.in_atomic_block:  # this thread has the lock already
            return nullcontext()
        return self.named_lock("write", wait=True)

    def batch_queue(self) -> AbstractContextManager[object]:
        """One at a time, since other threads would slow the one that holds the write lock."""
        return self._one_batch

    @contextmanager
    def named_lock(self, name: str, *, wait: bool) -> Iterator[bool]:
        with Path(settings.DATA_DIR, f"{name}.lock").open("ab", buffering=0) as lock:
            if wait:
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield wait or _try_to_lock(lock)

    def is_past_a_limit(self, error: BaseException) -> bool:
        return isinstance(error, DataError)

    def is_damaged(self, error: BaseException) -> bool:
        code = getattr(error.__cause__ or error, "sqlite_errorcode", 0)
        return code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

    def mark_in_use(self) -> None:
        """Waits for a restore that is under way."""
        self._in_use = _use_lock()
        fcntl.flock(self._in_use, fcntl.LOCK_SH)

    @contextmanager
    def sole_use(self) -> Iterator[bool]:
        with _use_lock() as lock:
            yield _try_to_lock(lock)


def _cursor() -> CursorWrapper:
    """It takes `?` for a parameter. Django's own takes longer to look for `%s` than a short statement takes to run."""
    connection.ensure_connection()
    return connection.make_cursor(connection.connection.cursor())


def _use_lock() -> BinaryIO:
    """Beside the store, which processes with different data folders may share."""
    return Path(f"{connection.settings_dict['NAME']}.lock").open("wb", buffering=0)


def _try_to_lock(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _values(count: int, width: int) -> str:
    row = f"({','.join(['?'] * width)})"
    return "VALUES " + ",".join([row] * count)

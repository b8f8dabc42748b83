"""This process's DuckDB, which holds no data of its own and can reach nothing outside the copy's folder."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from secrets import token_hex
from threading import Lock
from typing import Any, NamedTuple

import duckdb
from django.conf import settings
from msgspec import json

Parameters = dict[str, Any]
_MB_PER_THREAD = 64
_ROWS_PER_FETCH = 10_000


def folder() -> Path:
    path = Path(settings.DATA_DIR, "columns")
    path.mkdir(exist_ok=True)
    return path


class Cursor(NamedTuple):
    connection: duckdb.DuckDBPyConnection
    turn: Lock

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> list[Any]:
        """One statement runs at a time. It has every core anyway, and two large ones would run out of memory."""
        with self.turn:
            try:
                return self.connection.execute(statement, parameters).fetchall()
            except duckdb.OutOfMemoryException:
                return self._on_one_core(statement, parameters)

    def _on_one_core(self, statement: str, parameters: Mapping[str, Any] | None) -> list[Any]:
        """Each thread holds groups that it cannot spill, so one thread can finish what several cannot."""
        self.connection.execute("SET threads = 1")
        try:
            return self.connection.execute(statement, parameters).fetchall()
        finally:
            self.connection.execute(f"SET threads = {_threads()}")

    def fill(self, table: str, statement: str, parameters: Parameters) -> None:
        self.run(f"CREATE TEMP TABLE {table} AS {statement}", parameters)

    def rows_of(self, table: str) -> Iterator[Any]:
        """In order, and in bounded memory."""
        # Every sum has 128 bits, which take six times as long as 64 to reach Python.
        types = [kind for _name, kind, *_ in self.run(f"DESCRIBE {table}")]
        narrowed = ", ".join(f"#{n}::BIGINT" if kind == "HUGEINT" else f"#{n}" for n, kind in enumerate(types, 1))
        for start in count(step=_ROWS_PER_FETCH):
            page = f"FROM {table} WHERE rowid >= {start} AND rowid < {start + _ROWS_PER_FETCH}"
            try:
                rows = self.run(f"SELECT {narrowed} {page}")
            except duckdb.ConversionException:
                rows = self.run(page)
            yield from rows
            if len(rows) < _ROWS_PER_FETCH:
                return


@contextmanager
def cursor() -> Iterator[Cursor]:
    """Its temporary tables go when it is closed."""
    database, spill = _database(os.getpid(), folder())
    spill.mkdir(exist_ok=True)
    with database.connection.cursor() as connection:
        yield Cursor(connection, database.turn)


def run(statement: str, parameters: Parameters | None = None) -> list[Any]:
    with cursor() as own:
        return own.run(statement, parameters)


def stream(statement: str, parameters: Parameters) -> Iterator[Any]:
    """As `run`, for more rows than belong in memory. They wait in a table, which DuckDB can move to disk."""
    with cursor() as own:
        own.fill("answer", statement, parameters)
        yield from own.rows_of("answer")


@cache
def _database(pid: int, home: Path) -> tuple[Cursor, Path]:
    """With the folder that it spills to. Each process has its own, since DuckDB's threads do not survive a fork."""
    spill = home / f"{token_hex(8)}.spill"
    connection = duckdb.connect(
        config={
            "memory_limit": f"{settings.QUERY_MEMORY_MB}MiB",
            "temp_directory": str(spill),
            "threads": _threads(),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,  # the system's own cache has the files
            "allocator_background_threads": True,  # which give memory back after a query
        }
    )
    connection.execute(f"""
        SET GLOBAL python_enable_replacements = false;
        SET GLOBAL parquet_metadata_cache = true;
        SET allowed_directories = [{literal(home)}];
        SET enable_external_access = false;
        SET allowed_configs = ['threads'];
        SET lock_configuration = true""")
    return Cursor(connection, Lock()), spill


def _threads() -> int:
    return min(os.cpu_count() or 2, settings.QUERY_MEMORY_MB // _MB_PER_THREAD)


def literal(text: str | Path) -> str:
    """For paths and the like. Users' text goes in parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def numbers(values: Iterable[int]) -> str:
    """For an IN list, which may not be empty."""
    return ", ".join(str(int(value)) for value in values) or "NULL"


def table_of(name: str, columns: Mapping[str, tuple[str, Sequence[Any]]]) -> tuple[str, Parameters]:
    """A statement that gives these columns, each a type and its values. Its parameters begin with `name`."""
    statement = from_json_arrays(name, {column: kind for column, (kind, _) in columns.items()})
    return statement, {f"{name}_{column}": json.encode(values).decode() for column, (_, values) in columns.items()}


def from_json_arrays(name: str, types: Mapping[str, str]) -> str:
    """As `table_of`, where each parameter NAME_COLUMN is JSON already. Without pyarrow it is the quickest way in."""
    # Read from a row, they are not taken for constants, which DuckDB would build value by value.
    arrays = ", ".join(f"${name}_{column} AS json_{column}" for column in types)
    values = (f"""unnest(from_json(json_{column}, '["{kind}"]')) AS "{column}\"""" for column, kind in types.items())
    return f"SELECT {', '.join(values)} FROM (SELECT {arrays})"

"""This process's DuckDB, which holds no data of its own and can reach nothing outside the copy's folder."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
from django.conf import settings
from msgspec import json

Cursor = duckdb.DuckDBPyConnection
Parameters = dict[str, Any]


def folder() -> Path:
    path = Path(settings.DATA_DIR, "columns")
    path.mkdir(exist_ok=True)
    return path


def cursor() -> Cursor:
    """For one thread. Its temporary tables go when it is closed."""
    return _database(os.getpid(), folder()).cursor()


@cache
def _database(pid: int, home: Path) -> Cursor:
    """One for each process, since DuckDB's threads do not survive a fork."""
    database = duckdb.connect(
        config={
            "memory_limit": f"{settings.QUERY_MEMORY_MB}MiB",
            "temp_directory": str(home / f"spill-{pid}"),
            "threads": min(os.cpu_count() or 2, max(settings.QUERY_MEMORY_MB // 64, 1)),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,  # the system's own cache has the files
            "allocator_background_threads": True,  # which give memory back after a query
        }
    )
    database.execute(f"""
        SET GLOBAL python_enable_replacements = false;
        SET GLOBAL parquet_metadata_cache = true;
        SET allowed_directories = [{literal(home)}];
        SET enable_external_access = false;
        SET lock_configuration = true""")
    return database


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

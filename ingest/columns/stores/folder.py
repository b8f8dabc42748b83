"""The copy as Parquet files in the data folder, which DuckDB reads in the asking process.

A file is named by its checksum, and one that fails it is never read.
"""

import fcntl
import logging
import os
import shutil
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from msgspec import DecodeError, ValidationError, json

from ingest.columns import duck, schema
from ingest.columns.files import Contents, File, Served, column_types, layout, tag_column, unwanted_parts
from ingest.columns.stores.base import FileGone, Query, Store

log = logging.getLogger(__name__)
SUFFIX = ".parquet"
_ABANDONED_SECONDS = 3600  # no process is still using a draft or a spill folder that is this old
_COLUMNS = ", ".join(f'"{name}"' for name in schema.COLUMNS)
_Identity = tuple[str, int, int, int]


class Folder(Store):
    is_shared = False
    has_tag_columns = True
    has_small_quantiles = False

    def __init__(self) -> None:
        self._checked: dict[_Identity, File | None] = {}

    @property
    def is_empty(self) -> bool:
        return not any(duck.folder().glob(f"*{SUFFIX}"))

    def files(self) -> list[File]:
        """A process reads each file whole to check it, and again whenever the file's size or times change."""
        found: dict[_Identity, File | None] = {}
        for entry in os.scandir(duck.folder()):
            with suppress(FileNotFoundError):  # another process has just removed it
                if entry.name.endswith(SUFFIX):
                    stat = entry.stat()
                    identity = entry.path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
                    known = self._checked
                    found[identity] = known[identity] if identity in known else _opened(entry.path, stat.st_mtime)
        self._checked = found
        return [file for file in found.values() if file and file.contents.layout == layout()]

    def check_again(self) -> None:
        self._checked = {}

    def add(self, draft: Path, contents: Contents) -> None:
        # There is no need to sync it: what a power cut tears fails its checksum.
        draft.rename(draft.with_name(name_for(draft, contents.serial)))

    def remove_all_but(self, kept: Collection[File], grace_seconds: int) -> None:
        names = {file.name for file in kept}
        for path in duck.folder().iterdir():
            if str(path) not in names:
                with suppress(FileNotFoundError):
                    _remove_if_old(path, grace_seconds)

    @contextmanager
    def one_writer(self) -> Iterator[None]:
        with (duck.folder() / "writer.lock").open("wb", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def in_duckdb(self, served_by: Served) -> Iterator[str]:
        yield _rows_of(served_by)

    def run(self, query: Query) -> list[Any]:
        with _reading():
            return duck.run(*_in_full(query))

    def stream(self, query: Query) -> Iterator[Any]:
        with _reading():
            yield from duck.stream(*_in_full(query))

    def fill(self, cursor: duck.Cursor, table: str, query: Query) -> None:
        with _reading():
            cursor.fill(table, *_in_full(query))


def name_for(path: Path, serial: int) -> str:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return f"{serial}-{checksum:08x}{SUFFIX}"


def _opened(name: str, written_at: float) -> File | None:
    path = Path(name)
    try:
        if path.name == name_for(path, int(path.name.partition("-")[0])):
            footer = f"parquet_kv_metadata({duck.literal(path)})"
            ((contents,),) = duck.run(f"SELECT value FROM {footer} WHERE key = 'contents'")
            return File(name, written_at, json.decode(contents, type=Contents))
    except ValidationError:  # another version wrote it
        return None
    except (duckdb.IOException, duckdb.InvalidInputException, DecodeError, OSError, ValueError):
        if not path.exists():
            return None
    log.warning("%s is damaged, and its requests will be copied again from the database.", path)
    return None


def _remove_if_old(path: Path, grace_seconds: int) -> None:
    age = abs(time.time() - path.stat().st_mtime)
    if (path.suffix == SUFFIX and age >= grace_seconds) or (path.suffix == ".draft" and age > _ABANDONED_SECONDS):
        path.unlink()
    elif path.suffix == ".spill" and age > _ABANDONED_SECONDS:
        shutil.rmtree(path)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except duckdb.IOException as error:
        raise FileGone(error) from error


def _in_full(query: Query) -> tuple[str, duck.Parameters]:
    table, parameters = _table(query.served_by, query.tags)
    return query.statement.replace("$copy", f"({table})"), parameters | query.parameters


def _table(served_by: Served, tags: Sequence[str]) -> tuple[str, duck.Parameters]:
    alike: defaultdict[tuple[tuple[str, ...], bool], Served] = defaultdict(dict)
    # With the latest first, a query for the newest requests can skip the other files.
    for file, served in sorted(served_by.items(), key=lambda found: -found[0].contents.last_time):
        with_column = tuple(name for name in tags if name in file.contents.tags)
        alike[with_column, len(served) == len(file.contents.versions)][file] = served
    if not alike:
        return empty_table(tags), {}
    parameters: duck.Parameters = {}
    statements = []
    for (with_column, _), group in alike.items():
        columns = [_COLUMNS]
        for name in tags:
            column = tag_column(name)
            if name in with_column:
                columns.append(column)
            else:
                columns.append(f"other_tags[${column}] AS {column}")
                parameters[column] = name
        statements.append(f"SELECT {', '.join(columns)} FROM {_rows_of(group)}")
    return " UNION ALL ".join(statements), parameters


def empty_table(tags: Sequence[str]) -> str:
    return "SELECT " + ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in column_types(tags).items()) + " LIMIT 0"


def _rows_of(served_by: Served) -> str:
    paths = ", ".join(duck.literal(file.name) for file in served_by)
    source = f"read_parquet([{paths}], hive_partitioning = false)"
    unwanted = unwanted_parts(served_by)
    return f"{source} WHERE part NOT IN ({duck.numbers(unwanted)})" if unwanted else source

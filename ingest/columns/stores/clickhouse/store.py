"""Keeps the copy's files as rows of one table, which every host shares.

Nothing is updated in place. A file's rows are inserted under its serial, and then the file is listed. A query names
the serials that it reads, so it never sees half an insert, or both of two feeders' work. It also counts their rows, as
it begins and after it ends, and gives no answer if any are missing or doubled.
"""

import logging
import pickle
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from secrets import token_hex
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any, TypeVar

from clickhouse_connect.driver import Client
from msgspec import json

from ingest.columns import duck
from ingest.columns.files import Contents, File, Served
from ingest.columns.stores.base import FileGone, Query, Store, Unavailable
from ingest.columns.stores.clickhouse import binding, dialect
from ingest.columns.stores.clickhouse.server import FAILED_CHECK, NO_TABLE, PATIENT_SECONDS, QUICK_SECONDS, Server
from ingest.columns.stores.clickhouse.tables import FILE_COLUMNS, TABLE_NAME, Tables
from ingest.columns.stores.folder import empty_table
from ingest.runtime.locks import exclusive
from ingest.runtime.sql import quoted

log = logging.getLogger(__name__)
_SERIALS_PER_STATEMENT = 1000
_Answer = TypeVar("_Answer")


class WrongRowCount(Unavailable, FileGone):
    """The query is tried again on other files. If that keeps failing too, it is an outage."""


class ClickHouse(Store):
    is_shared = True
    has_tag_columns = False
    has_small_quantiles = True

    def __init__(self, url: str) -> None:
        self.server = Server(url)
        self._known: dict[int, File] = {}  # by serial

    @property
    def tables(self) -> Tables:
        return Tables.current(self.server.cluster)

    def is_away(self) -> bool:
        return bool(self.server.why_away())

    def ping(self) -> None:
        self.server.ping()

    def files(self) -> list[File]:
        """A process reads each file's contents only once."""
        listed = {serial for (serial,) in self._select(f"SELECT serial FROM {self.tables.files}", QUICK_SECONDS)}
        known = {serial: file for serial, file in self._known.items() if serial in listed}
        for serials in _in_batches(listed - known.keys()):
            rows = f"SELECT serial, toUnixTimestamp(added_at), contents FROM {self.tables.files} WHERE {serials}"
            for serial, written_at, contents in self._select(rows):
                known[serial] = File(str(serial), written_at, json.decode(contents, type=Contents))
        self._known = known
        return list(known.values())

    def check_again(self) -> None:
        """Every query checks the files that it reads."""

    def add(self, draft: Path, contents: Contents) -> None:
        rows = draft.read_bytes()
        listing = json.encode({"serial": contents.serial, "contents": json.encode(contents).decode()})
        self._ask(lambda client: client.raw_insert(self.tables.requests, FILE_COLUMNS, rows, fmt="Parquet"))
        self._ask(lambda client: client.raw_insert(self.tables.files, None, listing, fmt="JSONEachRow"))

    def remove_all_but(self, kept: Collection[File], grace_seconds: int) -> None:
        for table in (self.tables.files, self.tables.requests):
            old = self._select(f"SELECT DISTINCT serial FROM {table} WHERE added_at <= now() - {grace_seconds:d}")
            self._delete(table, {serial for (serial,) in old} - {file.contents.serial for file in kept})
        for (table,) in self._select("SHOW TABLES"):
            ours = TABLE_NAME.fullmatch(table)
            if ours and ours["layout"] != self.tables.layout:
                self._command(self.tables.dropping(table))

    def one_writer(self) -> AbstractContextManager[object]:
        return exclusive("write-column-copy", wait=True)

    @contextmanager
    def in_duckdb(self, served_by: Served) -> Iterator[str]:
        rows, parameters = self.tables.rows_of(served_by)
        statement = f"SELECT {quoted(FILE_COLUMNS)} FROM {rows}"
        with self._downloaded(served_by, *binding.bound(statement, parameters), "Parquet") as path:
            yield f"read_parquet({path}, hive_partitioning = false)"

    def run(self, query: Query) -> list[Any]:
        statement, parameters = self._translated(query)
        return self._read(query.served_by, lambda client: list(client.query(statement, parameters).result_rows))

    def stream(self, query: Query) -> Iterator[Any]:
        """The rows wait in a file, so that a slow reader holds no query open."""
        statement, parameters = self._translated(query)
        with TemporaryFile(dir=duck.folder()) as waiting:

            def save(client: Client) -> None:
                with client.query_row_block_stream(statement, parameters) as batches:
                    for batch in batches:
                        pickle.dump(batch, waiting)

            self._read(query.served_by, save)
            end = waiting.tell()
            waiting.seek(0)
            while waiting.tell() < end:
                yield from pickle.load(waiting)

    def fill(self, cursor: duck.Cursor, table: str, query: Query) -> None:
        with self._downloaded(query.served_by, *self._translated(query), "CSV") as path:
            # Over no requests, the statement gives the table the types that it would have had from the folder.
            shape = query.statement.replace("$copy", f"({empty_table(query.tags)})")
            cursor.fill(table, f"FROM ({shape}) LIMIT 0", query.parameters)
            cursor.run(f"""COPY {table} FROM {path} (FORMAT csv, AUTO_DETECT false, HEADER false,
                NEW_LINE '\\n', QUOTE '"', ESCAPE '"', NULL '\\N', ALLOW_QUOTED_NULLS false)""")

    def _translated(self, query: Query) -> tuple[str, duck.Parameters]:
        statement, parameters = binding.generalized(query.statement, query.parameters)
        table, own = self.tables.as_copy(query.served_by, query.tags)
        statement = dialect.translated(statement, tuple(query.tags)).replace("$copy", f"({table})")
        return binding.bound(statement, own | parameters)

    @contextmanager
    def _downloaded(self, served_by: Served, statement: str, parameters: duck.Parameters, kind: str) -> Iterator[str]:
        """Gives the path of a file of that kind, as DuckDB's SQL writes it."""
        path = duck.folder() / f"{token_hex(8)}.draft"

        def save(client: Client) -> None:
            answer: Any = client.raw_stream(statement, parameters, fmt=kind)  # its declared type has no `read`
            with answer, path.open("wb") as file:
                copyfileobj(answer, file)

        try:
            self._read(served_by, save)
            yield duck.literal(path)
        finally:
            path.unlink(missing_ok=True)

    def _read(self, served_by: Served, request: Callable[[Client], _Answer]) -> _Answer:
        """The request's statement checks the files as it begins. This checks that none was deleted meanwhile."""
        check = binding.bound(*self.tables.check(served_by))
        try:
            answer = self._ask(request)
            self._ask(lambda client: client.query(*check))
        except Unavailable as error:
            if error.reason != FAILED_CHECK:
                raise
            self._unlist_damaged(served_by)
            raise WrongRowCount("WRONG_ROW_COUNT") from None
        return answer

    def _unlist_damaged(self, read: Collection[File]) -> None:
        counts = dict(self._select(f"SELECT serial, count() FROM {self.tables.requests} GROUP BY serial"))
        wrong = {file.contents.serial for file in read if counts.get(file.contents.serial, 0) != file.contents.requests}
        if damaged := wrong & {file.contents.serial for file in self.files()}:
            log.warning("ClickHouse has lost or doubled rows of %d files, which will be copied again.", len(damaged))
            self._delete(self.tables.files, damaged)

    def _delete(self, table: str, serials: set[int]) -> None:
        for condition in _in_batches(serials):
            self._command(self.tables.deletion(table, condition))

    def _select(self, statement: str, seconds: int = PATIENT_SECONDS) -> list[Any]:
        return self._ask(lambda client: list(client.query(statement).result_rows), seconds)

    def _command(self, statement: str) -> None:
        self._ask(lambda client: client.command(statement))

    def _ask(self, request: Callable[[Client], _Answer], seconds: int = PATIENT_SECONDS) -> _Answer:
        """Makes the tables if they are missing, whether they are new or someone has dropped them."""
        try:
            with self.server.client(seconds) as client:
                return request(client)
        except Unavailable as error:
            if error.reason != NO_TABLE:
                raise
        with self.server.client() as client:
            for statement in self.tables.creation():
                client.command(statement)
            return request(client)


def _in_batches(serials: set[int]) -> Iterator[str]:
    """Conditions that together choose these files."""
    ordered = sorted(serials)
    for start in range(0, len(ordered), _SERIALS_PER_STATEMENT):
        yield f"serial IN ({duck.numbers(ordered[start : start + _SERIALS_PER_STATEMENT])})"

"""What each database must be able to do, and the few helpers that both use."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from django.db import connection
from django.db.models import Model
from msgspec import json

Row = Sequence[Any]


def quoted(columns: Sequence[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{column}"' for column in columns)


def as_json(rows: Sequence[Row]) -> str:
    return json.encode(rows).decode()


def query(statement: str, params: Row = ()) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall() if cursor.description else []


class Engine(ABC):
    is_a_file: bool  # the whole store is one file on this host
    begin_snapshot: str  # the statement that starts a transaction which sees one moment
    lock_row: str  # ends a SELECT, to keep other writers off its row until the transaction ends
    json_array: str  # the template of an aggregate that gives a column's values as the text of a JSON array

    @abstractmethod
    def insert(self, model: type[Model], columns: tuple[str, ...], rows: Sequence[Row], on_conflict: str) -> None:
        """`on_conflict` is a whole ON CONFLICT clause, or empty."""

    @abstractmethod
    def update(self, model: type[Model], columns: tuple[str, ...], rows: Sequence[Row]) -> None:
        """See `ingest.runtime.sql.update`."""

    @abstractmethod
    def delete(self, model: type[Model], columns: tuple[str, ...], keys: Sequence[Row]) -> None:
        """Deletes the rows whose `columns` equal one of the keys."""

    @abstractmethod
    def for_each(self, statement: str, keys: Sequence[Row], params: Row) -> list[Any]:
        """See `ingest.runtime.sql.for_each`."""

    @abstractmethod
    def new_ids(self, model: type[Model], count: int) -> Sequence[int]:
        """Ids for rows that the caller will insert while it holds the write lock."""

    @abstractmethod
    def write_queue(self) -> AbstractContextManager[object]:
        """Waits for a turn to begin a writing transaction."""

    @abstractmethod
    def batch_queue(self) -> AbstractContextManager[object]:
        """Waits for a turn, among this process's threads, to read and record a batch of events."""

    @abstractmethod
    def named_lock(self, name: str, *, wait: bool) -> AbstractContextManager[bool]:
        """Holds among all the processes that use this database, and ends with the one that holds it."""

    @abstractmethod
    def is_past_a_limit(self, error: BaseException) -> bool:
        """Whether the database refused a value as too large, which no retry will change."""

    @abstractmethod
    def is_damaged(self, error: BaseException) -> bool:
        """Whether the error says that the store's files are corrupt."""

    @abstractmethod
    def mark_in_use(self) -> None:
        """Shows `sole_use` that this process, and any that it forks, uses the store until it ends."""

    @abstractmethod
    def sole_use(self) -> AbstractContextManager[bool]:
        """Gives `False` if another Tokenbook process uses the store."""

"""What each store of the copy must be able to do."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from ingest.columns.duck import Cursor, Parameters
from ingest.columns.files import Contents, File, Served


class Unavailable(Exception):
    """ClickHouse cannot be reached, or it refused. The message may be shown to anyone."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"ClickHouse is unavailable ({reason}).")
        self.reason = reason  # a code, such as NO_ANSWER or ClickHouse's own AUTHENTICATION_FAILED


class FileGone(Exception):
    """A file was removed after it was chosen. Choosing again finds another, or writes one."""


class Query(NamedTuple):
    """In DuckDB's SQL, where the table `$copy` has the served blocks, with the columns of `column_types(tags)`."""

    statement: str
    parameters: Parameters
    served_by: Served
    tags: Sequence[str]


class Store(ABC):
    is_shared: bool  # by every host
    has_tag_columns: bool  # or else every tag is in `other_tags`
    has_small_quantiles: bool  # its `quantile` keeps a count for each value, and not every value

    def is_away(self) -> bool:
        """As this process last found it. It asks no one, so it never waits."""
        return False

    def ping(self) -> None:
        """Brings `is_away` up to date, and raises `Unavailable` if it is."""
        return

    @abstractmethod
    def files(self) -> list[File]:
        """Those of today's layout that were written whole."""

    @abstractmethod
    def check_again(self) -> None:
        """Takes no file for sound because it once was."""

    @abstractmethod
    def add(self, draft: Path, contents: Contents) -> None:
        """Takes in a Parquet file. If it fails or is killed, `files` has all of it or none."""

    @abstractmethod
    def remove_all_but(self, kept: Collection[File], grace_seconds: int) -> None:
        """With whatever is damaged, half written or of another layout. What is newer than `grace_seconds` stays."""

    @abstractmethod
    def one_writer(self) -> AbstractContextManager[object]:
        """Waits for a turn among the processes that share the store. It only saves work, so no figure depends on it."""

    @abstractmethod
    def in_duckdb(self, served_by: Served) -> AbstractContextManager[str]:
        """What follows FROM, for this process's DuckDB to read these blocks as they were written."""

    @abstractmethod
    def run(self, query: Query) -> list[Any]:
        """Its rows, as tuples."""

    @abstractmethod
    def stream(self, query: Query) -> Iterator[Any]:
        """As `run`, in bounded memory. The query has ended before the first row is given."""

    @abstractmethod
    def fill(self, cursor: Cursor, table: str, query: Query) -> None:
        """As `run`, into a new temporary table of this process's DuckDB."""

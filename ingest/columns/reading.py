"""Runs a query on the files that are current. In its statement, `$copy` is their table.

The times only spare it files, so the table may hold requests from outside them.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from ingest.columns import duck, files
from ingest.columns.pieces import current_files
from ingest.columns.stores import store
from ingest.columns.stores.base import FileGone, Query

_RETRIES = 3
_Rows = TypeVar("_Rows")
_FEW_VALUES = 100
_NEARLY_UNIQUE = 0.7  # values for each request, as a rough count gives them


class Variety(Enum):
    """How many values a dimension has. It only chooses between statements that give the same answer."""

    FEW = auto()
    MANY = auto()
    NEARLY_UNIQUE = auto()


class Scope(NamedTuple):
    since: int | None
    until: int | None
    tags: Sequence[str]  # that the table has columns for, as `tag_column` names them


def run(statement: str, parameters: duck.Parameters, scope: Scope) -> list[Any]:
    if "$copy" not in statement:  # such as one over sums from the rollups, which so outlives an outage
        return duck.run(statement, parameters)
    return _on_current_files(store().run, statement, parameters, scope)


def stream(statement: str, parameters: duck.Parameters, scope: Scope) -> Iterator[Any]:
    """As `run`, for more rows than belong in memory."""
    if "$copy" not in statement:
        return duck.stream(statement, parameters)

    def begin(query: Query) -> Iterator[Any]:
        rows = store().stream(query)
        return chain(list(islice(rows, 1)), rows)

    return _on_current_files(begin, statement, parameters, scope)


def fill(cursor: duck.Cursor, table: str, statement: str, parameters: duck.Parameters, scope: Scope) -> None:
    """As `run`, into a new temporary table."""
    if "$copy" not in statement:
        return cursor.fill(table, statement, parameters)
    return _on_current_files(partial(store().fill, cursor, table), statement, parameters, scope)


def files_during(since: int | None, until: int | None) -> files.Served:
    return {
        file: served
        for file, served in current_files().items()
        if file.contents.last_time >= (since or 0) and (until is None or file.contents.first_time < until)
    }


def most_requests(since: int | None, until: int | None) -> int:
    """That a query for those times reads, in all projects."""
    return sum(file.contents.requests for file in files_during(since, until))


def _on_current_files(
    answer: Callable[[Query], _Rows], statement: str, parameters: duck.Parameters, scope: Scope
) -> _Rows:
    def attempt() -> _Rows:
        return answer(Query(statement, parameters, files_during(scope.since, scope.until), scope.tags))

    for _ in range(_RETRIES):
        with suppress(FileGone):
            return attempt()
    return attempt()


def varieties(dimensions: Sequence[str], since: int | None, until: int | None) -> list[Variety]:
    """A dimension that no file counts the values of, such as the model or the day, has few."""
    footers = [file.contents for file in files_during(since, until)]
    found = []
    for dimension in dimensions:
        counts = [footer.distinct.get(dimension, 0) for footer in footers]
        if max(counts, default=0) <= _FEW_VALUES:
            found.append(Variety.FEW)
        elif sum(counts) >= _NEARLY_UNIQUE * sum(footer.requests for footer in footers):
            found.append(Variety.NEARLY_UNIQUE)
        else:
            found.append(Variety.MANY)
    return found

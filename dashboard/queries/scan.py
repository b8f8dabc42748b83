"""Runs SQL over a selection's requests, in the column copy. `aggregate` answers most questions without any SQL."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dashboard.periods import local, midnight
from dashboard.queries import ids
from dashboard.queries.selection import Selection
from ingest.columns import duck, files, reading, schema
from ingest.columns.duck import Parameters

_COMPUTED = {
    "project": schema.Column("BIGINT", "project_id"),
    "week": schema.Column("DATE", "date_trunc('week', day)::DATE"),  # its Monday
    "month": schema.Column("DATE", "date_trunc('month', day)::DATE"),
}


def scan(
    selection: Selection, statement: str, parameters: Mapping[str, Any] | None = None, keys: Sequence[str] = ()
) -> list[Any]:
    """In `statement`, `$requests` is the table of the selected requests.

    It has the columns of `ingest.columns.schema`, and the dimensions in `keys` as key0, key1 and so on. Pruned
    requests are not in it. For example:

        scan(selection, "SELECT key0, max(spend) FROM $requests GROUP BY key0", keys=["user"])
    """
    return reading.run(*_in_full(selection, statement, parameters or {}, keys))


def stream(
    selection: Selection, statement: str, parameters: Mapping[str, Any] | None = None, keys: Sequence[str] = ()
) -> Iterator[Any]:
    """As `scan`, for more rows than belong in memory."""
    yield from reading.stream(*_in_full(selection, statement, parameters or {}, keys))


def fill(cursor: duck.Cursor, table: str, selection: Selection, statement: str, keys: Sequence[str] = ()) -> None:
    """As `scan`, into a new temporary table of this process's DuckDB, for a query that goes on from there."""
    reading.fill(cursor, table, *_in_full(selection, statement, {}, keys))


def column_of(dimension: str) -> str:
    if dimension.startswith("tag:"):
        return files.tag_column(dimension.removeprefix("tag:"))
    if dimension in schema.COLUMNS:
        return f'"{dimension}"'
    return _COMPUTED[dimension].of_row


def type_of(dimension: str) -> str:
    return "VARCHAR" if dimension.startswith("tag:") else (schema.COLUMNS | _COMPUTED)[dimension].type


def _in_full(
    selection: Selection, statement: str, parameters: Mapping[str, Any], keys: Sequence[str]
) -> tuple[str, Parameters, reading.Scope]:
    own: Parameters = {}
    if "$requests" in statement:
        columns = ["*", *(f"{column_of(dimension)} AS key{position}" for position, dimension in enumerate(keys))]
        table = f"SELECT {', '.join(columns)} FROM $copy WHERE {' AND '.join(_conditions(selection, own))}"
        statement = statement.replace("$requests", f"({table})")
    dimensions = {*keys, *selection.only, *selection.but}
    tags = sorted(name.removeprefix("tag:") for name in dimensions if name.startswith("tag:"))
    return statement, {**own, **parameters}, reading.Scope(selection.since, selection.until, tags)


def _conditions(selection: Selection, parameters: Parameters) -> list[str]:
    found = [_of_projects(selection.projects)]
    if selection.since:
        found.append(_time_test(">=", selection.since))
    if selection.until:
        found.append(_time_test("<", selection.until))
    if selection.flags:
        found.append(f"flags & {selection.flags:d} <> 0")
    if selection.any_id:
        requests = duck.numbers(ids.reported_under(selection.projects, selection.any_id))
        sessions = duck.numbers(ids.sessions_named(selection.projects, selection.any_id))
        found.append(f"(id IN ({requests}) OR session_pk IN ({sessions}))")
    found += [f"{column_of(name)} >= {least:d}" for name, least in selection.at_least.items()]
    found += [_among(dimension, values, parameters) for dimension, values in selection.only.items()]
    found += [f"{_among(dimension, values, parameters)} IS NOT TRUE" for dimension, values in selection.but.items()]
    return found


def _of_projects(projects: Sequence[int]) -> str:
    """A range is quicker to test than a long list, and most pages are of one project or of nearly all."""
    if projects and max(projects) - min(projects) < 2 * len(projects):
        first, last = min(projects), max(projects)
        gaps = set(range(first, last)).difference(projects)
        in_range = f"project_id >= {first:d} AND project_id <= {last:d}"
        return f"{in_range} AND project_id NOT IN ({duck.numbers(gaps)})" if gaps else in_range
    return f"project_id IN ({duck.numbers(projects)})"


def _time_test(operator: str, bound: int) -> str:
    """By the day where it can be, which is far quicker to read than the timestamp."""
    day = local(bound).date()
    return f"day {operator} DATE '{day}'" if bound == midnight(day) else f"timestamp {operator} {bound:d}"


def _among(dimension: str, values: Sequence[Any], parameters: Parameters) -> str:
    column, placeholders = column_of(dimension), []
    for value in values:
        if value is not None:
            name = f"value_{len(parameters)}"
            parameters[name] = value
            placeholders.append(f"${name}")
    tests = [f"{column} IN ({', '.join(placeholders)})"] if placeholders else []
    if None in values:
        tests.append(f"{column} IS NULL")
    return f"({' OR '.join(tests) or 'false'})"

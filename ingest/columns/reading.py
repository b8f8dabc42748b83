"""The copy as one table, for a query to select from."""

from collections import defaultdict
from collections.abc import Sequence

from ingest.columns import files, schema
from ingest.columns.pieces import current_files

_COLUMNS = ", ".join(f'"{name}"' for name in schema.COLUMNS)


def table(tags: Sequence[str], since: int | None, until: int | None) -> tuple[str, dict[str, str]]:
    """A statement and its parameters. It has the columns of `schema`, and each of `tags` as `tag_column` names it.

    The times only spare it files, so it may hold requests from outside them.
    """
    alike: defaultdict[tuple[tuple[str, ...], bool], files.Served] = defaultdict(dict)
    # With the latest first, a query for the newest requests can skip the other files.
    for file, served in sorted(files_during(since, until).items(), key=lambda found: -found[0].contents.last_time):
        with_column = tuple(name for name in tags if name in file.contents.tags)
        alike[with_column, len(served) == len(file.contents.versions)][file] = served
    if not alike:
        return _empty(tags), {}
    parameters: dict[str, str] = {}
    statements = []
    for (with_column, _), group in alike.items():
        columns = [_COLUMNS]
        for name in tags:
            column = files.tag_column(name)
            if name in with_column:
                columns.append(column)
            else:
                columns.append(f"other_tags[${column}] AS {column}")
                parameters[column] = name
        statements.append(f"SELECT {', '.join(columns)} FROM {files.rows_of(group)}")
    return " UNION ALL ".join(statements), parameters


def files_during(since: int | None, until: int | None) -> files.Served:
    return {
        file: served
        for file, served in current_files().items()
        if file.contents.last_time >= (since or 0) and (until is None or file.contents.first_time < until)
    }


def _empty(tags: Sequence[str]) -> str:
    types = {name: column.type for name, column in schema.COLUMNS.items()}
    types |= dict.fromkeys(map(files.tag_column, tags), "VARCHAR")
    return "SELECT " + ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in types.items()) + " LIMIT 0"

"""Requests as a Parquet file, with the columns of the CSV and one more for each tag."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import duckdb
from msgspec import json

from dashboard import exports
from ingest.columns.duck import literal
from ingest.sources.json_files import zstd

MOST_TAG_COLUMNS = 200  # rarer tags are only in the column `tags`
_ROWS_PER_GROUP = 20_480  # which are held in memory at once
# A DuckDB of its own, so that a long export holds up no page.
_LIMITS: dict[str, Any] = {"threads": 1, "autoinstall_known_extensions": False, "autoload_known_extensions": False}
_TYPES = dict.fromkeys(exports.REQUEST_COLUMNS, "VARCHAR") | {
    **dict.fromkeys((*exports.TOKEN_COLUMNS, *exports.PART_COLUMNS, "latency_ms"), "BIGINT"),
    **dict.fromkeys(exports.MONEY_COLUMNS, "DECIMAL(28, 10)"),
    "time_utc": "TIMESTAMPTZ",
    "day": "DATE",
    "tags": "MAP(VARCHAR, VARCHAR)",
    "flags": "VARCHAR[]",
}


def requests_parquet(requests: Iterator[dict[str, Any]], tags: Sequence[str], *, is_demo: bool) -> BinaryIO:
    """From `exports.request_fields`. The file is whole when this returns, and is gone once it is closed."""
    types = _TYPES | {exports.DEMO_COLUMN: "VARCHAR"} if is_demo else _TYPES
    tag_of_column = tag_columns(tags)
    columns = ["*"]
    parameters: dict[str, Any] = {"types": types, "tag_columns": json.encode(tag_of_column).decode()}
    for position, (column, tag) in enumerate(tag_of_column.items()):
        columns.append(f"tags[$tag_{position}] AS {_quoted(column)}")
        parameters[f"tag_{position}"] = tag

    with TemporaryDirectory(prefix="tokenbook-") as folder:
        lines, parquet = Path(folder, "requests.jsonl.zst"), Path(folder, "requests.parquet")
        with zstd.open(lines, "wb", level=1) as file:
            for chunk in exports.json_lines(requests):
                file.write(chunk.encode())
        source = f"read_json({literal(lines)}, format = 'newline_delimited', columns = $types)"
        options = f"COMPRESSION zstd, ROW_GROUP_SIZE {_ROWS_PER_GROUP}, KV_METADATA {{tag_columns: $tag_columns}}"
        with duckdb.connect(config=_LIMITS | {"temp_directory": folder}) as database:
            statement = f"COPY (SELECT {', '.join(columns)} FROM {source}) TO {literal(parquet)} ({options})"
            database.execute(statement, parameters)
        return parquet.open("rb")


def tag_columns(tags: Sequence[str]) -> dict[str, str]:
    """Each tag by its column, `tag:NAME`. Most readers ignore case, so beside `team` the tag `Team` is `tag:Team_2`."""
    columns: dict[str, str] = {}
    taken: set[str] = set()
    own_columns = {f"tag:{tag}".lower() for tag in tags}
    for tag in sorted(tags, key=lambda tag: (tag.lower(), tag.swapcase())):
        column = f"tag:{tag}"
        if column.lower() in taken:
            numbered = (f"tag:{tag}_{number}" for number in count(2))
            column = next(name for name in numbered if name.lower() not in taken | own_columns)
        columns[column] = tag
        taken.add(column.lower())
    return columns


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'

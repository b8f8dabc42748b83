"""Writes a file of the copy, from the database or from smaller files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from secrets import randbits

import duckdb
from msgspec import json

from ingest.columns import blocks, duck, files, loading, schema
from ingest.columns.blocks import BLOCK_SIZE, Versions
from ingest.columns.stores import store
from ingest.runtime import sql

_MOST_NAMES = 2000
_NO_VERSION = -1  # no query wants a block that has it


class Unwritable(OSError):
    pass


def write(wanted: Collection[int]) -> None:
    """Copies these blocks as they are now."""
    with _cursor() as cursor:
        versions = _load(cursor, wanted)
        tags = loading.commonest_tags(cursor) if store().has_tag_columns else []
        save(cursor, *loading.loaded_rows(tags), versions, tags)


def merge(served_by: files.Served) -> None:
    """Into one file. Where they have the same columns, that is several times quicker than to read the database."""
    versions = {block: file.contents.versions[block] for file, served in served_by.items() for block in served}
    tags = next(iter(served_by)).contents.tags
    if any(file.contents.tags != tags for file in served_by):
        write(versions)
        return
    with _cursor() as cursor, store().in_duckdb(served_by) as rows:
        save(cursor, f"SELECT * EXCLUDE (part) FROM {rows}", {}, versions, tags)


def _load(cursor: duck.Cursor, wanted: Collection[int]) -> Versions:
    """Gives the versions of the rows that it loaded. Newer rows under an older version would mislead an older query."""
    with sql.snapshot():
        before = blocks.versions()
        loading.load(cursor, wanted)
        after = blocks.versions()  # which can differ only within a writing transaction, on PostgreSQL
    unchanged = dict(before.items() & after.items())
    return {block: unchanged.get(block, _NO_VERSION) for block in wanted}


@contextmanager
def _cursor() -> Iterator[duck.Cursor]:
    try:
        with duck.cursor() as cursor:
            yield cursor
    except (duckdb.IOException, OSError) as error:
        raise Unwritable(f"The column copy in {duck.folder()} cannot be written: {error}") from error


def save(cursor: duck.Cursor, rows: str, parameters: duck.Parameters, versions: Versions, tags: list[str]) -> None:
    serial = randbits(40) << 22  # which leaves room to add a block's number
    contents = _contents(cursor, rows, parameters, versions, serial, tags)
    draft = duck.folder() / f"{serial}.draft"
    try:
        cursor.run(
            f"""COPY (SELECT *, {serial} + id // {BLOCK_SIZE} AS part FROM ({rows})) TO {duck.literal(draft)}
            (FORMAT parquet, COMPRESSION lz4, KV_METADATA {{contents: $contents}})""",
            parameters | {"contents": json.encode(contents)},
        )
        store().add(draft, contents)
    finally:
        draft.unlink(missing_ok=True)


def _contents(
    cursor: duck.Cursor, rows: str, parameters: duck.Parameters, versions: Versions, serial: int, tags: list[str]
) -> files.Contents:
    names = cursor.run(
        f"""SELECT project_id, name, sum(requests) FROM ({schema.tag_names_in(f"({rows})")})
        GROUP BY ALL ORDER BY 3 DESC, 1, 2 LIMIT {_MOST_NAMES}""",
        parameters,
    )
    columns = {"user": '"user"', "session_id": "session_id"} | {f"tag:{tag}": files.tag_column(tag) for tag in tags}
    if not store().has_tag_columns:
        commonest = list(dict.fromkeys(name for _, name, _ in names))[: schema.MOST_TAG_COLUMNS]
        columns |= {f"tag:{tag}": f"other_tags[${files.tag_column(tag)}]" for tag in commonest}
        parameters = parameters | {files.tag_column(tag): tag for tag in commonest}
    figures = ["min(timestamp)", "max(timestamp)", "count(*)"]
    figures += [f"approx_count_distinct({column})" for column in columns.values()]
    ((first, last, requests, *counts),) = cursor.run(f"SELECT {', '.join(figures)} FROM ({rows})", parameters)
    distinct = dict(zip(columns, counts, strict=True))
    return files.Contents(files.layout(), versions, serial, tags, first or 0, last or 0, requests, distinct, names)

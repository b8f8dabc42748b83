"""Copies blocks of requests from the database into a file."""

from collections.abc import Collection
from datetime import date
from secrets import randbits
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models import Aggregate, TextField
from msgspec import json

from ingest.columns import duck, files, schema
from ingest.columns.blocks import BLOCK_SIZE, Versions, holding
from ingest.models import Request
from ingest.runtime.engines import engine
from pricing.times import microseconds, moment

_BLOCKS_PER_READ = 4
_QUARTER_HOUR_US = 900_000_000  # every time zone's hours start on one
Parameters = dict[str, Any]


def write(versions: Versions) -> None:
    """Read `versions` before the call: a block that changes meanwhile is then out of date, and never wrong."""
    serial = randbits(40) << 22
    draft = duck.folder() / f"{serial}.draft"
    with duck.cursor() as cursor:
        load(cursor, versions)
        tags = _commonest_tags(cursor)
        ((first, last),) = cursor.execute("SELECT min(timestamp), max(timestamp) FROM loaded").fetchall()
        contents = files.Contents(files.layout(), versions, serial, tags, first or 0, last or 0)
        rows, parameters = rows_of_a_file(contents)
        options = "FORMAT parquet, COMPRESSION lz4, KV_METADATA {contents: $contents}"
        try:
            cursor.execute(
                f"COPY ({rows}) TO {duck.literal(draft)} ({options})", parameters | {"contents": json.encode(contents)}
            )
            # There is no need to sync it: what a power cut tears fails its checksum.
            draft.rename(draft.with_name(files.name_for(draft, serial)))
        finally:
            draft.unlink(missing_ok=True)


def load(cursor: duck.Cursor, blocks: Collection[int]) -> None:
    """Fills the cursor's tables `loaded` and `clock`. The database makes the JSON, far faster than Python can."""
    declared = ", ".join(f'"{name}" {column.type}' for name, column in schema.COPIED.items())
    cursor.execute(f"CREATE TEMP TABLE loaded ({declared}, tags MAP(VARCHAR, VARCHAR))")
    arrays = {f"all_{name}": _as_json_array(column.of_row) for name, column in schema.COPIED.items()}
    values = ", ".join(duck.from_json(f"all_{name}", column.type) for name, column in schema.COPIED.items())
    tags_text = duck.from_json("all_tags", "VARCHAR")
    tags = f"""from_json(coalesce(nullif({tags_text}, ''), '{{}}'), '"MAP(VARCHAR, VARCHAR)"')"""
    ordered = sorted(blocks)
    for start in range(0, len(ordered), _BLOCKS_PER_READ):
        requests = Request.objects.filter(holding(ordered[start : start + _BLOCKS_PER_READ]))
        columns = requests.aggregate(**arrays, all_tags=_as_json_array("tags"))
        cursor.execute(f"INSERT INTO loaded SELECT {values}, {tags}", columns)
    _load_clock(cursor)


def rows_of_a_file(contents: files.Contents) -> tuple[str, Parameters]:
    """The statement that turns what was loaded into that file's rows."""
    columns = [f'"{name}"' for name in schema.COPIED]
    columns += [f'({column.of_row})::{column.type} AS "{name}"' for name, column in schema.DERIVED.items()]
    columns.append(f"{contents.serial} + id // {BLOCK_SIZE} AS part")
    parameters: Parameters = {"with_column": contents.tags}
    columns.append("""map_from_entries(list_filter(map_entries(tags),
        lambda tag: tag.value <> '' AND NOT list_contains($with_column::VARCHAR[], tag.key))) AS other_tags""")
    for name in contents.tags:
        column = files.tag_column(name)
        columns.append(f"nullif(tags[${column}], '') AS {column}")
        parameters[column] = name
    return (
        f"SELECT {', '.join(columns)} FROM loaded JOIN clock ON quarter = timestamp // {_QUARTER_HOUR_US}",
        parameters,
    )


def _as_json_array(expression: Any) -> Aggregate:
    return Aggregate(expression, template=engine().json_array, output_field=TextField())


def _commonest_tags(cursor: duck.Cursor) -> list[str]:
    cursor.execute(f"""SELECT name FROM (SELECT unnest(map_keys(tags)) AS name FROM loaded)
        GROUP BY name ORDER BY count(*) DESC, name LIMIT {schema.MOST_TAG_COLUMNS}""")
    return sorted(name for (name,) in cursor.fetchall())


def _load_clock(cursor: duck.Cursor) -> None:
    """Local times come from Python, so that the copy and the rollups agree on every day's bounds."""
    found = cursor.execute(f"SELECT DISTINCT timestamp // {_QUARTER_HOUR_US} FROM loaded").fetchall()
    quarters = [quarter for (quarter,) in found]
    zone = ZoneInfo(settings.TIME_ZONE)
    times = [moment(quarter * _QUARTER_HOUR_US).astimezone(zone) for quarter in quarters]
    days: list[date] = [time.date() for time in times]
    hours = [microseconds(time) - time.minute * 60_000_000 for time in times]
    cursor.execute(
        f"""CREATE TEMP TABLE clock AS SELECT {duck.from_json("quarters", "BIGINT")} AS quarter,
            {duck.from_json("days", "DATE")} AS day, {duck.from_json("hours", "BIGINT")} AS hour""",
        {
            name: json.encode(values).decode()
            for name, values in (("quarters", quarters), ("days", days), ("hours", hours))
        },
    )

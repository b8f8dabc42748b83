"""Reads blocks of requests from the database into DuckDB, as a file's rows."""

from collections.abc import Collection
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models import Aggregate, TextField

from ingest.columns import duck, files, schema
from ingest.columns.blocks import holding
from ingest.models import Request
from ingest.runtime.engines import engine
from pricing.times import MINUTE_US, QUARTER_HOUR_US, microseconds, moment

_BLOCKS_PER_READ = 4


def load(cursor: duck.Cursor, blocks: Collection[int]) -> None:
    """Fills the cursor's tables `loaded` and `clock`. The database makes the JSON, far faster than Python can."""
    types = {name: column.type for name, column in schema.COPIED.items()}
    declared = ", ".join(f'"{name}" {kind}' for name, kind in types.items())
    cursor.run(f"CREATE TEMP TABLE loaded ({declared}, tags MAP(VARCHAR, VARCHAR))")
    tags = """from_json(coalesce(nullif(tags, ''), '{}'), '"MAP(VARCHAR, VARCHAR)"')"""
    rows = duck.from_json_arrays("all", types | {"tags": "VARCHAR"})
    arrays = {f"all_{name}": _as_json_array(column.of_row) for name, column in schema.COPIED.items()}
    ordered = sorted(blocks)
    for start in range(0, len(ordered), _BLOCKS_PER_READ):
        requests = Request.objects.filter(holding(ordered[start : start + _BLOCKS_PER_READ]))
        columns = requests.aggregate(**arrays, all_tags=_as_json_array("tags"))
        cursor.run(f"INSERT INTO loaded SELECT * REPLACE ({tags} AS tags) FROM ({rows})", columns)
    _load_clock(cursor)


def commonest_tags(cursor: duck.Cursor) -> list[str]:
    found = cursor.run(f"""SELECT name FROM (SELECT unnest(map_keys(tags)) AS name FROM loaded)
        GROUP BY name ORDER BY count(*) DESC, name LIMIT {schema.MOST_TAG_COLUMNS}""")
    return sorted(name for (name,) in found)


def loaded_rows(tags: list[str]) -> tuple[str, duck.Parameters]:
    """The statement that gives what was loaded, with a column for each of these tags."""
    columns = [f'"{name}"' for name in schema.COPIED]
    columns += [f'({column.of_row})::{column.type} AS "{name}"' for name, column in schema.DERIVED.items()]
    columns.append("""map_from_entries(list_filter(map_entries(tags),
        lambda tag: tag.value <> '' AND NOT list_contains($with_column::VARCHAR[], tag.key))) AS other_tags""")
    parameters: duck.Parameters = {"with_column": tags}
    for name in tags:
        column = files.tag_column(name)
        columns.append(f"nullif(tags[${column}], '') AS {column}")
        parameters[column] = name
    source = f"loaded JOIN clock ON quarter = timestamp // {QUARTER_HOUR_US}"
    return f"SELECT {', '.join(columns)} FROM {source}", parameters


def _as_json_array(expression: Any) -> Aggregate:
    return Aggregate(expression, template=engine().json_array, output_field=TextField())


def _load_clock(cursor: duck.Cursor) -> None:
    """Local times come from Python, so that the copy and the rollups agree on every day's bounds."""
    found = cursor.run(f"SELECT DISTINCT timestamp // {QUARTER_HOUR_US} FROM loaded")
    quarters = [quarter for (quarter,) in found]
    zone = ZoneInfo(settings.TIME_ZONE)
    times = [moment(quarter * QUARTER_HOUR_US).astimezone(zone) for quarter in quarters]
    rows, parameters = duck.table_of(
        "clock",
        {
            "quarter": ("BIGINT", quarters),
            "day": ("DATE", [time.date() for time in times]),
            "hour": ("BIGINT", [microseconds(time) - time.minute * MINUTE_US for time in times]),
        },
    )
    cursor.run(f"CREATE TEMP TABLE clock AS {rows}", parameters)

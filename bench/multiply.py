"""Makes the large store some times larger, far sooner than ingest would."""

from django.db import connection, transaction
from django.db.models import F, Max, Model

from ingest.columns import blocks, duck, files, upkeep, writing
from ingest.columns.pieces import BLOCKS_PER_PIECE
from ingest.columns.stores import store
from ingest.models import BlockStamp, DailyRollup, HourlyRollup, Project, Request, Session
from ingest.models.measures import MEASURES
from ingest.runtime import sql


def multiply(times: int) -> None:
    """Repeats every request and session under new ids, with a new value of the tag that is unique to each."""
    sql.query("PRAGMA cache_size = -2000000")
    requests, sessions = (model.objects.aggregate(last=Max("id"))["last"] for model in (Request, Session))
    for copy in range(1, times):
        session_id = f"CASE session_id WHEN '' THEN '' ELSE '{copy}' || session_id END"
        with transaction.atomic():
            _repeat(Session, sessions, copy, session_id=session_id)
            _repeat(
                Request,
                requests,
                copy,
                call_id=f"'{copy}' || call_id",
                request_id=f"'{copy}' || request_id",
                session_id=session_id,
                session_pk=f"CASE session_pk WHEN 0 THEN 0 ELSE session_pk + {copy * sessions} END",
                tags=f"""replace(tags, '"trace":"', '"trace":"{copy}')""",
                keys="''",
            )
    _multiply_rollups(times)
    blocks.stamp(Project.objects.get(name="bench").pk, range(requests, requests * times + 1))
    connection.close()


def multiply_copy(times: int) -> None:
    """As `multiply`, but in the column copy alone, so pages that list requests no longer work."""
    upkeep.tidy()
    step = (max(blocks.versions()) // BLOCKS_PER_PIECE + 1) * BLOCKS_PER_PIECE  # blocks, from one repeat to the next
    for file in store().files():
        _repeat_file(file, times, step)
    stamps = list(BlockStamp.objects.values_list("block", "project_id", "stamp"))
    repeated = [(block + copy * step, *rest) for copy in range(1, times) for block, *rest in stamps]
    with transaction.atomic():
        sql.insert(BlockStamp, ("block", "project_id", "stamp"), repeated)
    _multiply_rollups(times)


def _repeat_file(file: files.File, times: int, step: int) -> None:
    versions, tags, trace = file.contents.versions, file.contents.tags, files.tag_column("trace")
    with duck.cursor() as cursor, store().in_duckdb({file: set(versions)}) as rows:
        cursor.fill("original", f"SELECT * EXCLUDE (part) FROM {rows}", {})
        for copy in range(1, times):
            ids = copy * step * blocks.BLOCK_SIZE
            changed = [
                f"id + {ids} AS id",
                f"CASE session_pk WHEN 0 THEN 0 ELSE session_pk + {ids} END AS session_pk",
                f"'{copy}' || session_id AS session_id",
                f"'{copy}' || {trace} AS {trace}"
                if "trace" in tags
                else f"map_concat(other_tags, MAP {{'trace': concat('{copy}', other_tags['trace'])}}) AS other_tags",
            ]
            moved = {block + copy * step: version for block, version in versions.items()}
            writing.save(cursor, f"SELECT * REPLACE ({', '.join(changed)}) FROM original", {}, moved, tags)


def _multiply_rollups(times: int) -> None:
    for rollup in (DailyRollup, HourlyRollup):
        rollup.objects.update(**{name: F(name) * times for name in MEASURES})


def _repeat(model: type[Model], last: int, copy: int, **changed: str) -> None:
    changed["id"] = f"id + {copy * last}"
    table, columns = model._meta.db_table, [field.column for field in model._meta.concrete_fields]
    values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
    sql.query(f"INSERT INTO {table} ({sql.quoted(columns)}) SELECT {values} FROM {table} WHERE id <= {last}")

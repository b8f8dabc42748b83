"""Compares the copy with the database, row by row. Only a change that went around the ledger can make them differ."""

from contextlib import suppress

import duckdb
from django.db.models import F

from ingest.columns import blocks, duck, loading
from ingest.columns.blocks import BLOCK_SIZE
from ingest.columns.files import File
from ingest.columns.pieces import pieces
from ingest.columns.stores import store
from ingest.columns.stores.base import FileGone
from ingest.models import BlockStamp, Request
from ingest.runtime import sql
from ingest.runtime.engines import engine

Difference = tuple[int, int]  # a project, and a block that holds wrong rows of it


def differences() -> set[Difference]:
    store().check_again()
    with sql.snapshot():
        held = Request.objects.values_list("project_id", F("id") / BLOCK_SIZE).distinct()
        found = set(held) - set(BlockStamp.objects.values_list("project_id", "block"))
        for piece in pieces(blocks.versions()).values():
            for file, served in piece.served_by.items():
                with suppress(duckdb.IOException, FileGone):  # the server has replaced it meanwhile
                    found |= _differences_in(file, served)
    return found


def repair(found: set[Difference]) -> None:
    """A new version has every host copy the block again."""
    for project_id, block in found:
        with engine().write_queue():
            blocks.stamp(project_id, [block * BLOCK_SIZE])


def _differences_in(file: File, served: set[int]) -> set[Difference]:
    right, parameters = loading.loaded_rows(file.contents.tags)
    with duck.cursor() as cursor, store().in_duckdb({file: served}) as rows:
        copied = f"SELECT * EXCLUDE (part) FROM {rows}"
        loading.load(cursor, served)
        unequal = cursor.run(
            f"""WITH both_sides AS (
                SELECT project_id, id, hash(*COLUMNS(*)) AS digest, 1 AS side FROM ({right}) UNION ALL
                SELECT project_id, id, hash(*COLUMNS(*)), -1 FROM ({copied}))
            SELECT DISTINCT project_id, id // {BLOCK_SIZE} FROM both_sides
            GROUP BY project_id, id, digest HAVING sum(side) <> 0""",
            parameters,
        )
    return set(unequal)

"""Moves a closed statement's rows between the database and DuckDB.

They are kept as Parquet, since a month may have a million groups. The database holds the files, so that a backup does.
A file lies on disk only while a query reads it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from ingest.columns import duck
from ingest.models import StatementFile
from ingest.runtime.engines import engine

_ROWS_PER_FILE = 200_000  # so that one always fits in memory
_KEYS = ("origin", "project", "biller", "value")  # the columns that are not amounts


class Written(NamedTuple):
    """A file that waits on disk to be saved."""

    project: int
    dimension: str
    kind: str
    path: Path

    def save(self, month: date) -> None:
        data = self.path.read_bytes()
        StatementFile.objects.create(
            month=month, project_pk=self.project, dimension=self.dimension, kind=self.kind, data=data
        )


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Where DuckDB may read and write. If the process is killed, the copy's upkeep removes it, by its suffix."""
    with TemporaryDirectory(".spill", dir=duck.folder()) as name:
        yield Path(name)


def read(stored: QuerySet[StatementFile], folder: Path) -> str | None:
    """A statement that gives the files' rows, if there are any."""
    paths = []
    for pk in stored.values_list("pk", flat=True):
        paths.append(folder / f"{token_hex(8)}.parquet")
        paths[-1].write_bytes(StatementFile.objects.values_list("data", flat=True).get(pk=pk))
    return f"SELECT * FROM read_parquet([{', '.join(map(duck.literal, paths))}])" if paths else None


def write(cursor: duck.Cursor, rows: str, dimension: str, kind: str, folder: Path) -> Iterator[Written]:
    """Writes each project's rows. One with no users, or without the tag, needs no file: its postings say it all."""
    cursor.run(f"CREATE OR REPLACE TEMP TABLE to_write AS FROM ({rows}) ORDER BY project")
    projects = cursor.run("SELECT project, min(rowid), max(rowid), count(value) FROM to_write GROUP BY project")
    for project, first, last, values in projects:
        if not values and dimension != "model":
            continue
        for start in range(first, last + 1, _ROWS_PER_FILE):
            some = f"FROM to_write WHERE rowid >= {start} AND rowid <= {min(start + _ROWS_PER_FILE - 1, last)}"
            path = folder / f"{token_hex(8)}.parquet"
            cursor.run(f"COPY ({some}) TO {duck.literal(path)} (FORMAT parquet, COMPRESSION zstd)")
            yield Written(project, dimension, kind, path)


def rename(month: date, project: int, dimension: str, kind: str, old: str, new: str) -> bool:
    """Adds the rows of one value to those of another. Returns whether there were any."""
    stored = StatementFile.objects.filter(month=month, project_pk=project, dimension=dimension, kind=kind)
    with duck.cursor() as cursor, scratch_folder() as folder:
        rows = read(stored, folder)
        if not cursor.run(f"SELECT 1 FROM ({rows}) WHERE value = $old LIMIT 1", {"old": old}):
            return False
        columns = [name for name, *_ in cursor.run(f"DESCRIBE {rows}")]
        summed = ", ".join(name if name in _KEYS else f"sum({name})::BIGINT AS {name}" for name in columns)
        renamed = f"SELECT * REPLACE (CASE WHEN value = $old THEN $new ELSE value END AS value) FROM ({rows})"
        cursor.run(
            f"CREATE TEMP TABLE renamed AS SELECT {summed} FROM ({renamed}) GROUP BY ALL", {"old": old, "new": new}
        )
        written = list(write(cursor, "FROM renamed", dimension, kind, folder))
        with engine().write_queue(), transaction.atomic():
            stored.delete()
            for file in written:
                file.save(month)
    return True

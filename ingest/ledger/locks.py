"""One writer for each project at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import transaction

from ingest.models import Project, ProjectDeleted
from ingest.runtime import sql
from ingest.runtime.engines import engine


class ProjectSettings(NamedTuple):
    """What a writer needs to know of its project."""

    id: int
    time_zone: str
    subscription: bool
    pruned: bool = False
    source: str = ""
    erased: bool = False


def settings_of(project_id: int, lock: str = "") -> ProjectSettings:
    columns = sql.quoted(ProjectSettings._fields)
    rows = sql.query(
        f"SELECT {columns} FROM {Project._meta.db_table} WHERE id = %s AND NOT deleted {lock}", [project_id]
    )
    if not rows:
        raise ProjectDeleted
    return ProjectSettings(*rows[0])


@contextmanager
def writing(project_id: int) -> Iterator[ProjectSettings]:
    """A transaction in which no one else writes to the project. A crash inside it leaves no trace."""
    with engine().write_queue(), transaction.atomic():
        yield settings_of(project_id, engine().lock_row)

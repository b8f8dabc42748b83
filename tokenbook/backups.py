"""A backup is one SQLite file. It can be restored to either database, which is how a store moves to PostgreSQL."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from ingest.runtime import sql
from ingest.runtime.engines import engine
from tokenbook.startup import migrate


class BackupError(Exception):
    """Why nothing was copied."""


def back_up(path: Path) -> None:
    """Copies one moment of the store while ingest goes on. The file appears only once it is whole."""
    if not engine().is_a_file:
        raise BackupError("This store is in PostgreSQL. Back it up with: pg_dump --format=custom $DATABASE_URL")
    if path.exists():
        raise BackupError(f"{path} exists. Name a new file.")
    connection.ensure_connection()
    with TemporaryDirectory(dir=path.parent, prefix=".tokenbook-") as folder:
        draft = Path(folder, "backup")
        draft.touch(0o600)
        with closing(sqlite3.connect(draft)) as copy:
            connection.connection.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")  # so that it stays a single file
        draft.rename(path)


def restore(path: Path) -> None:
    """Replaces the whole store, all or nothing."""
    if not path.is_file():
        raise BackupError(f"There is no file {path}.")
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, isolation_level=None)) as source:
        source.execute("BEGIN")
        _check(source, path)
        if engine().is_a_file:
            connection.ensure_connection()
            source.backup(connection.connection)
            migrate()
        else:
            _copy_tables(source)


def _check(source: sqlite3.Connection, path: Path) -> None:
    try:
        in_backup = set(source.execute("SELECT app, name FROM django_migrations"))
        source.execute("SELECT 1 FROM ingest_request")
        (health,) = source.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        health = error
    if health != "ok":
        raise BackupError(f"{path} is damaged, or is not a Tokenbook backup: {health}")
    loader = MigrationLoader(None)
    known = set(loader.graph.nodes)
    if in_backup - known - {old for squashed in loader.replacements.values() for old in squashed.replaces}:
        raise BackupError(f"{path} comes from a newer Tokenbook. Upgrade this one first.")
    if known - in_backup and not engine().is_a_file:
        raise BackupError(f"{path} comes from an older Tokenbook. Restore it to SQLite, and back that up again.")


@transaction.atomic
def _copy_tables(source: sqlite3.Connection) -> None:
    models = [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
    tables = sql.quoted([model._meta.db_table for model in models])
    sql.query(f"TRUNCATE {tables}")
    for model in models:
        columns = tuple(str(field.column) for field in model._meta.local_concrete_fields)
        rows = source.execute(f'SELECT {sql.quoted(columns)} FROM "{model._meta.db_table}"')
        while page := rows.fetchmany(5000):
            sql.insert(model, columns, page)
    for statement in connection.ops.sequence_reset_sql(no_style(), models):
        sql.query(statement)
    sql.query(f"ANALYZE {tables}")

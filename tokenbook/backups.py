"""A backup is one SQLite file. It can be restored to either database, which is how a store moves to PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.core.management.color import no_style
from django.db import DatabaseError, connection, transaction
from django.db.migrations.loader import MigrationLoader

from ingest.models import Project
from ingest.runtime import sql
from ingest.runtime.engines import engine
from tokenbook.drafts import draft_of
from tokenbook.startup import migrate


class BackupError(Exception):
    """Why nothing was copied."""


def back_up(path: Path) -> None:
    """Copies one moment of the store while ingest goes on. The file appears only once it is whole."""
    if not engine().is_a_file:
        raise BackupError("This store is in PostgreSQL. Back it up with: pg_dump --format=custom $DATABASE_URL")
    if path.exists():
        raise BackupError(f"{path} exists. Name a new file.")
    if _store_is_empty():
        raise BackupError(f"The store {connection.settings_dict['NAME']} is empty. Is TOKENBOOK_DATA_DIR right?")
    connection.ensure_connection()
    with draft_of(path) as draft, closing(_open_draft(draft)) as copy:
        connection.connection.backup(copy)
        copy.execute("PRAGMA journal_mode=OFF")  # the copy took on the store's write-ahead log
        damage = _damage(copy, "integrity_check")
        if damage:
            raise BackupError(f"The store is damaged, so no backup was written: {damage}. Restore an earlier one.")


def restore(path: Path, *, replace: bool) -> None:
    """Replaces the whole store, all or nothing. Without `replace`, the store must be empty."""
    if not path.is_file():
        raise BackupError(f"There is no file {path}.")
    with (
        _alone(),
        closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, isolation_level=None)) as source,
    ):
        if not replace and not _store_is_empty():
            raise BackupError("The store is not empty. Add --replace to discard everything that it holds.")
        source.execute("BEGIN")
        _check(source, path)
        if engine().is_a_file:
            _replace_file(source)
            migrate()
        else:
            migrate()
            _copy_tables(source)


@contextmanager
def _alone() -> Iterator[None]:
    with engine().sole_use() as alone:
        _require(alone)
        yield


def _require(alone: bool) -> None:
    if not alone:
        raise BackupError(
            "The store is in use, and what it accepts during a restore would be lost."
            " Stop every server, worker and command first."
        )


def _store_is_empty() -> bool:
    try:
        return Project._meta.db_table not in connection.introspection.table_names() or not Project.objects.exists()
    except DatabaseError as error:
        if engine().is_damaged(error):
            return False
        raise


def _open_draft(draft: Path) -> sqlite3.Connection:
    """No one else opens a draft, so it needs no locks, and no journal that a kill would leave behind."""
    copy = sqlite3.connect(f"{draft.resolve().as_uri()}?vfs=unix-none", uri=True, isolation_level=None)
    copy.execute("PRAGMA locking_mode=EXCLUSIVE")
    copy.execute("PRAGMA journal_mode=OFF")
    return copy


def _replace_file(source: sqlite3.Connection) -> None:
    """Never opens the old store, which may be damaged."""
    store = Path(connection.settings_dict["NAME"]).resolve()
    connection.close()
    with draft_of(store) as draft:
        with closing(_open_draft(draft)) as copy:
            source.backup(copy)
        for suffix in ("-wal", "-shm", "-journal"):  # these would be applied to the new file
            Path(f"{store}{suffix}").unlink(missing_ok=True)


def _damage(store: sqlite3.Connection, check: str) -> str:
    """What is wrong with it, if anything."""
    try:
        store.execute("SELECT 1 FROM ingest_request, django_migrations LIMIT 0")
        (result,) = store.execute(f"PRAGMA {check}(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    return "" if result == "ok" else " ".join(result.split())


def _check(source: sqlite3.Connection, path: Path) -> None:
    damage = _damage(source, "quick_check")
    if damage:
        raise BackupError(f"{path} is damaged, or is not a Tokenbook backup: {damage}")
    in_backup = set(source.execute("SELECT app, name FROM django_migrations"))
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
    with engine().sole_use() as still_alone:  # a server may have started before the tables were locked
        _require(still_alone)
    for model in models:
        columns = tuple(str(field.column) for field in model._meta.local_concrete_fields)
        rows = source.execute(f'SELECT {sql.quoted(columns)} FROM "{model._meta.db_table}"')
        while page := rows.fetchmany(5000):
            sql.insert(model, columns, page)
    for statement in connection.ops.sequence_reset_sql(no_style(), models):
        sql.query(statement)
    # Closed statements name deleted projects by id, so no new project may take one.
    projects = Project._meta.db_table
    for (last,) in source.execute("SELECT seq FROM sqlite_sequence WHERE name = ? AND seq > 0", [projects]):
        sql.query("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [projects, last])
    sql.query(f"ANALYZE {tables}")

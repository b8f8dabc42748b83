"""One writer per project at a time, and readers that see one moment."""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection, transaction

from ingest.ledger import sql
from ingest.models import Project


class Ledger(NamedTuple):
    """What a writer needs to know of its project."""

    id: int
    time_zone: str
    subscription: bool
    pruned: bool = False


def ledger_of(project_id: int, lock: str = "") -> Ledger:
    statement = f"SELECT {sql.quoted(Ledger._fields)} FROM {Project._meta.db_table} WHERE id = %s {lock}"
    return Ledger(*sql.query(statement, [project_id])[0])


@contextmanager
def writing(project_id: int) -> Iterator[Ledger]:
    """A transaction in which no one else writes to the project. A crash inside it leaves no trace."""
    if connection.vendor != "sqlite":
        with transaction.atomic():
            yield ledger_of(project_id, "FOR NO KEY UPDATE")
    else:
        with _queue(), transaction.atomic():
            yield ledger_of(project_id)


def _queue() -> AbstractContextManager[object]:
    """SQLite's own busy handler polls, so writers that wait on a file lock get their turn far sooner."""
    return nullcontext() if connection.in_atomic_block else file_lock("write")  # a transaction has the lock already


@contextmanager
def file_lock(name: str, *, wait: bool = True) -> Iterator[bool]:
    """Among this host's threads and processes. Without `wait`, it gives `False` when another holds it."""
    with Path(settings.DATA_DIR, f"{name}.lock").open("wb", buffering=0) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = False
        yield held


@contextmanager
def snapshot() -> Iterator[None]:
    """A read-only transaction that does not hold up writers."""
    if connection.in_atomic_block:
        yield
        return
    sql.query("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
    try:
        yield
    finally:
        sql.query("ROLLBACK")

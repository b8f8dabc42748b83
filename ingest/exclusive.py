"""Named locks that hold across processes and hosts, and that end with the process that holds them."""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db import Error, connection

from ingest.ledger import sql


def exclusive(name: str) -> AbstractContextManager[bool]:
    """Never waits: it gives `False` when someone else holds the lock."""
    return _file_lock(name) if connection.vendor == "sqlite" else _advisory_lock(name)


@contextmanager
def _file_lock(name: str) -> Iterator[bool]:
    with Path(settings.DATA_DIR, f"{name}.lock").open("wb", buffering=0) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = False
        yield held


@contextmanager
def _advisory_lock(name: str) -> Iterator[bool]:
    ((held,),) = sql.query("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", [name])
    try:
        yield held
    finally:
        if held:
            with suppress(Error):  # a broken connection has freed it already
                sql.query("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [name])

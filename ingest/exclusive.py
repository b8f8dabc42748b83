"""Named locks that hold across processes and hosts, and that end with the process that holds them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from django.db import Error, connection

from ingest.ledger import sql
from ingest.ledger.locks import file_lock


def exclusive(name: str) -> AbstractContextManager[bool]:
    """Never waits: it gives `False` when someone else holds the lock."""
    return file_lock(name, wait=False) if connection.vendor == "sqlite" else _advisory_lock(name)


@contextmanager
def _advisory_lock(name: str) -> Iterator[bool]:
    ((held,),) = sql.query("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", [name])
    try:
        yield held
    finally:
        if held:
            with suppress(Error):  # a broken connection has freed it already
                sql.query("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [name])

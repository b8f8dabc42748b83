"""Named locks that hold across processes and hosts, and that end with the process that holds them."""

from contextlib import AbstractContextManager

from ingest.runtime.engines import engine


def exclusive(name: str, *, wait: bool = False) -> AbstractContextManager[bool]:
    """Without `wait`, it gives `False` when someone else holds the lock."""
    return engine().named_lock(name, wait=wait)

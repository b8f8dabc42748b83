"""Tells storage that is away, which is worth waiting for, from work that can never be stored."""

from django.db import DataError, Error, IntegrityError, ProgrammingError

from ingest.runtime.engines import engine


def is_unavailable(error: BaseException) -> bool:
    if isinstance(error, DataError | IntegrityError | ProgrammingError) or engine().is_past_a_limit(error):
        return False
    return isinstance(error, Error | OSError)

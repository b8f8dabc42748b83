"""Tells storage that is away, which is worth waiting for, from work that can never be stored."""

from django.db import DataError, Error, IntegrityError, ProgrammingError

_PAST_A_LIMIT = "54"  # PostgreSQL's class of codes for a value that is too large to index


def is_unavailable(error: BaseException) -> bool:
    code = getattr(error.__cause__, "sqlstate", None) or ""
    if isinstance(error, DataError | IntegrityError | ProgrammingError) or code.startswith(_PAST_A_LIMIT):
        return False
    return isinstance(error, Error | OSError)

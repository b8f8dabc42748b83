"""Tracking must never be the reason that an app fails."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

log = logging.getLogger("tokenbook")

P = ParamSpec("P")
T = TypeVar("T")


def never_raises(function: Callable[P, T]) -> Callable[P, T | None]:
    """Logs a failure and returns None."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return function(*args, **kwargs)
        except Exception:
            log.exception("Tokenbook failed in %s; the app is not affected.", function.__qualname__)
            return None

    return guarded

"""Reads the times that senders and providers write."""

import time
from datetime import UTC, datetime

from pricing.times import microseconds

_FIRST, _LAST = 946_684_800, 4_102_444_800  # the years 2000 and 2100, in seconds


def now() -> int:
    return time.time_ns() // 1000


def days_ago(days: int) -> int:
    return max(now() - days * 86_400 * 10**6, 0)


def parse_time(value: object) -> int | None:
    """Microseconds since 1970, from RFC 3339 or Unix time in any unit. `None` if it is neither, or implausible."""
    if isinstance(value, str):
        try:
            if value.replace(".", "", 1).isdecimal():
                return parse_time(float(value) if "." in value else int(value))
            when = datetime.fromisoformat(value.strip().upper())
            found = microseconds(when if when.tzinfo else when.replace(tzinfo=UTC))
        except (ValueError, OverflowError):
            return None
        return found if _FIRST <= found // 10**6 < _LAST else None
    if isinstance(value, int | float):
        # A century is too short for one unit to be mistaken for the next.
        for per_second in (1, 10**3, 10**6, 10**9):
            if _FIRST * per_second <= value < _LAST * per_second:
                return (
                    value // 1000 if per_second == 10**9 and type(value) is int else round(value * (1e6 / per_second))
                )
    return None

"""Times travel as whole microseconds since 1970."""

from datetime import UTC, date, datetime, time, timedelta

MINUTE_US = 60_000_000
QUARTER_HOUR_US = 15 * MINUTE_US  # every time zone's hours, and all peak hours, begin on one
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US
BEGINNING = date(2000, 1, 1)  # before any price
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(timestamp: int) -> datetime:
    return _EPOCH + timedelta(microseconds=timestamp)


def microseconds(when: datetime) -> int:
    return (when - _EPOCH) // timedelta(microseconds=1)


def utc_midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def day_starts(days: list[date | None]) -> list[int]:
    """When each of these UTC days begins, in order."""
    return sorted({microseconds(utc_midnight(day)) for day in days if day})

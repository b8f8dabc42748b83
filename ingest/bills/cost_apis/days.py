"""The UTC days that cost APIs count in."""

from collections.abc import Iterable
from datetime import date, timedelta

from ingest.times import now
from pricing.times import HOUR_US, moment

DAY = timedelta(days=1)
_SETTLED_US = HOUR_US  # a day's last calls take some minutes to reach its report


def today() -> date:
    return moment(now()).date()


def last_finished_day() -> date:
    return moment(now() - _SETTLED_US).date() - DAY


def days_from(first: date, last: date) -> list[date]:
    return [first + DAY * n for n in range((last - first).days + 1)]


def unbroken_runs(days: Iterable[date]) -> list[list[date]]:
    """The days in order, cut wherever one is missing."""
    runs: list[list[date]] = []
    for day in sorted(days):
        if not runs or day - runs[-1][-1] > DAY:
            runs.append([])
        runs[-1].append(day)
    return runs

"""The stretch of time that a daily bill's row charges for. It is the biller's day, which need not be UTC's."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple

DAY, HOUR, SECOND = timedelta(days=1), timedelta(hours=1), timedelta(seconds=1)


class Period(NamedTuple):
    start: datetime
    end: datetime  # not included

    @property
    def day(self) -> date:
        """The date that it goes by. A day in Beijing that is written from 16:00 UTC on 30 June is 1 July."""
        return (self.start + min(self.end - self.start, DAY) / 2 - SECOND).date()


def day_around(time: datetime) -> Period:
    midnight = time.replace(hour=0, minute=0, second=0, microsecond=0)
    return Period(midnight, midnight + DAY)


def is_round(time: datetime) -> bool:
    """Whether a day or an hour could start then, in some time zone."""
    return time.minute % 15 == 0 and not time.second and not time.microsecond


def stated_period(start: datetime, end: datetime, *, end_has_clock: bool) -> Period:
    """A row that gives one call's start and end belongs to that call's day."""
    if (end.minute % 15, end.second) == (14, 59):  # 23:59:59
        end = end.replace(microsecond=0) + SECOND
    if not end_has_clock and end - start not in (DAY, 7 * DAY) and end.day != start.day:  # 1 July to 31 July
        end += DAY
    if end - start < HOUR or not (is_round(start) and is_round(end)):
        return day_around(start)
    return Period(start, end)


def gaps(periods: Iterable[Period]) -> Iterator[Period]:
    """The time between the first period and the last that none of them covers, cut into days."""
    first, *rest = sorted(periods)
    reached, whole_days = first.end, first.end - first.start > DAY / 2
    for period in rest:
        while reached < period.start:
            day_end = reached + DAY if whole_days else day_around(reached).end
            yield Period(reached, min(day_end, period.start))
            reached = min(day_end, period.start)
        reached = max(reached, period.end)

"""Which month's statement each moment belongs to.

A closed month keeps the bounds that it was closed with, and an open one ends where a closed one begins. So after a
change of time zone, the months still cover every moment exactly once.
"""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from ingest.models import ClosedMonth
from pricing.times import microseconds, moment


def month_before(month: date) -> date:
    return (month - timedelta(days=1)).replace(day=1)


def month_after(month: date) -> date:
    return (month + timedelta(days=31)).replace(day=1)


class StatementMonths:
    """A month is given as its first day."""

    def __init__(self, time_zone: str) -> None:
        self.zone = ZoneInfo(time_zone)
        self.closed = {closed.month: closed for closed in ClosedMonth.objects.all()}

    def start(self, month: date) -> int:
        if month in self.closed:
            return self.closed[month].start
        if month_before(month) in self.closed:
            return self.closed[month_before(month)].end
        return self._midnight(month)

    def end(self, month: date) -> int:
        return self.start(month_after(month))

    def is_regular(self, month: date) -> bool:
        """Whether it is the calendar's month, in today's zone."""
        return (self.start(month), self.end(month)) == (self._midnight(month), self._midnight(month_after(month)))

    def day_of(self, timestamp: int) -> date:
        return moment(timestamp).astimezone(self.zone).date()

    def month_of(self, timestamp: int) -> date:
        month = self.day_of(timestamp).replace(day=1)
        if timestamp < self.start(month):
            return month_before(month)
        if timestamp >= self.end(month):
            return month_after(month)
        return month

    def adjusted_in(self, month: date) -> list[date]:
        """The closed months whose later changes go to this open one, the earliest first."""
        found: list[date] = []
        while (month := month_before(month)) in self.closed:
            found.insert(0, month)
        return found

    def first_open_after(self, month: date) -> date:
        while (month := month_after(month)) in self.closed:
            pass
        return month

    def _midnight(self, day: date) -> int:
        return microseconds(datetime.combine(day, time(), self.zone))

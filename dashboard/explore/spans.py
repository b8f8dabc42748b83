"""A range of time, the one before it, and the hours, days, weeks or months that it is drawn in."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from django.utils.formats import date_format

from dashboard.filter_fields import time_text
from dashboard.filters import span_of
from dashboard.periods import DAY, Period, day_text, hours_of_day, local
from pricing.times import MINUTE_US

_HOURS_IN = {"hour": 1, "day": 24, "week": 7 * 24, "month": 30 * 24}
STEPS = tuple(_HOURS_IN)  # the dimensions of time, shortest first
MOST_BARS = 750  # a month of hours
_READABLE_BARS = 100
StepKey = int | date  # as `aggregate` gives it


class Span(NamedTuple):
    since: int
    until: int  # not included

    @property
    def days(self) -> Period:
        """Those that it touches."""
        return Period(local(self.since).date(), local(self.until - 1).date())

    @property
    def is_whole_days(self) -> bool:
        days = self.days
        return self == (days.start, days.end)

    @property
    def previous(self) -> "Span":
        """The month before a month, and otherwise as many days or as much time. None begins before 1970."""
        length_us = self.until - self.since
        if self.since <= length_us:
            return Span(1, self.since)
        if self.is_whole_days:
            return Span(self.days.previous.start, self.since)
        return Span(self.since - length_us, self.since)

    @property
    def following(self) -> "Span":
        if not self.is_whole_days:
            return Span(self.until, 2 * self.until - self.since)
        first, last = self.days
        days = Period.month(last + DAY) if self.days.is_month else Period(last + DAY, last + DAY + (last - first))
        return Span(days.start, days.end)

    def query(self, prefix: str = "") -> dict[str, str]:
        return {f"{prefix}since": time_text(self.since), f"{prefix}until": time_text(self.until, is_end=True)}

    def part(self, step: str, key: StepKey) -> "Span":
        """As much of that hour, day, week or month as it covers."""
        since, until = span_of(step, key)
        return Span(max(since, self.since), min(until, self.until))

    def keys(self, step: str) -> Iterator[StepKey]:
        start = self.since
        while start < self.until:
            key = key_at(step, start)
            yield key
            start = span_of(step, key)[1]

    def fits(self, step: str, bars: int = MOST_BARS) -> bool:
        """Give or take one, where it begins within a step."""
        return self.until - self.since <= bars * _HOURS_IN[step] * 60 * MINUTE_US

    def is_within_one(self, step: str) -> bool:
        return self == self.part(step, key_at(step, self.since))

    @property
    def readable_step(self) -> str:
        return next((step for step in STEPS if self.fits(step, _READABLE_BARS)), "month")

    def earlier_key(self, step: str, key: StepKey) -> StepKey | None:
        """The step at the same place in `previous`, if both are whole. Part of a week is never set against a week."""
        previous, (start, end) = self.previous, span_of(step, key)
        earlier = key_at(step, previous.since + (start + end) // 2 - self.since)
        if self._covers(step, key) and previous._covers(step, earlier):
            return earlier
        return None

    def _covers(self, step: str, key: StepKey) -> bool:
        return span_of(step, key) == self.part(step, key)

    def __str__(self) -> str:
        days = self.days
        if self.is_whole_days:
            return day_text(days.first, "WEEKDAY_DATE_FORMAT") if days.first == days.last else str(days)
        since, until = local(self.since), local(self.until)
        if days.first == days.last:
            return hours_of_day(day_text(days.first, "WEEKDAY_DATE_FORMAT"), since, until)
        return f"{date_format(since, 'DATETIME_FORMAT')} – {date_format(until, 'DATETIME_FORMAT')}"


def key_at(step: str, timestamp: int) -> StepKey:
    time = local(timestamp)
    if step == "hour":
        return timestamp - timestamp % MINUTE_US - time.minute * MINUTE_US
    day = time.date()
    return {"day": day, "week": day - timedelta(day.weekday()), "month": day.replace(day=1)}[step]

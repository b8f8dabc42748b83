"""Days and months, in the server's time zone."""

import calendar
import re
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple, Self

from django.utils import timezone
from django.utils.formats import date_format, get_format
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from pricing.times import microseconds, moment

DAY = timedelta(days=1)


def local(timestamp_us: int) -> datetime:
    return moment(timestamp_us).astimezone(timezone.get_default_timezone())


def midnight(day: date) -> int:
    return microseconds(datetime.combine(day, time(), timezone.get_default_timezone()))


def day_and_month(day: date) -> str:
    return day_text(day, "MONTH_DAY_FORMAT")


def day_text(day: date, form: str) -> str:
    """As `date_format`, which is too slow for a chart that names each day for every one of its hours."""
    return _day_text(day, form, get_language())


@lru_cache(4096)
def _day_text(day: date, form: str, language: str) -> str:
    return date_format(day, form)


def hours_of_day(day: str, start: datetime, end: datetime) -> str:
    return _("{day}, {start}–{end}").format(day=day, start=f"{start:%H:%M}", end=f"{end:%H:%M}")


class Period(NamedTuple):
    """Whole days, both ends included."""

    first: date
    last: date

    @classmethod
    def month(cls, day: date) -> Self:
        return cls(day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1]))

    @classmethod
    def this_month(cls) -> Self:
        return cls.month(timezone.localdate())

    @classmethod
    def month_named(cls, name: str) -> Self:
        """Raises `ValueError` unless the name is YYYY-MM."""
        if not re.fullmatch(r"[12][0-9]{3}-(0[1-9]|1[0-2])", name):
            raise ValueError(_("A month is written YYYY-MM."))
        return cls.month(date.fromisoformat(f"{name}-01"))

    @classmethod
    def ending(cls, last: date, days: int) -> Self:
        return cls(last - DAY * (days - 1), last)

    @property
    def start(self) -> int:
        return midnight(self.first)

    @property
    def end(self) -> int:
        """The first microsecond after it."""
        return midnight(self.last + DAY)

    @property
    def is_month(self) -> bool:
        return self == self.month(self.first)

    @property
    def days(self) -> list[date]:
        return [self.first + DAY * n for n in range((self.last - self.first).days + 1)]

    @property
    def last_month(self) -> "Period":
        return self.month(self.last)

    @property
    def previous(self) -> "Period":
        if self.is_month:
            return self.month(self.first - DAY)
        return self.ending(self.first - DAY, (self.last - self.first).days + 1)

    @property
    def query(self) -> dict[str, str]:
        """The same days, as Logs filters."""
        if self.is_month:
            return {"month": f"{self.first:%Y-%m}"}
        return {"since": self.first.isoformat(), "until": self.last.isoformat()}

    def __str__(self) -> str:
        if self.is_month:
            return date_format(self.first, "YEAR_MONTH_FORMAT")
        if self.first == self.last:
            return day_text(self.first, "DATE_FORMAT")
        first, last = day_text(self.first, "DATE_FORMAT"), day_text(self.last, "DATE_FORMAT")
        if self.first.year != self.last.year:
            return f"{first} – {last}"
        # The year is written once: at the end in English, and at the start in Chinese.
        if get_format("DATE_FORMAT").startswith("Y"):
            return f"{first} – {day_and_month(self.last)}"
        return f"{day_and_month(self.first)} – {last}"

"""Dates and time zones as billers and spreadsheets write them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser

from ingest.bills.errors import RowError
from ingest.bills.messages import Code
from ingest.times import parse_time
from pricing.times import moment

DAY_FIRST, MONTH_FIRST = ORDERS = ("day-first", "month-first")
_CLOCK = re.compile(
    r"[ ,T]+(?:at )?(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|GMT)? ?([-+]\d\d?(?::?\d\d)?)?( UTC)?$",
    re.I,
)
_OFFSET = re.compile(r"(?:^|UTC|GMT|[(\[]|zone:?) ?([-+])(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?(?![0-9.])", re.I)
_ZONE_NAME = re.compile(r"\b[A-Z][A-Za-z]{1,20}(?:/[A-Z][-A-Za-z_]{1,30}){1,2}")
_BEIJING_TIME = re.compile(r"北京时间|东八区|Beijing time|China Standard Time", re.I)
_is_day_with_offset = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}) ?([-+][0-9]{2}:[0-9]{2})").fullmatch
_DEFAULTS = datetime(2004, 1, 1), datetime(2008, 3, 3)
_is_serial = re.compile(r"[3-7][0-9]{4}([.,][0-9]+)?").fullmatch  # a spreadsheet's count of days
_is_grouped_unix_time = re.compile(r"[0-9]{1,3}([,. ][0-9]{3}){3}").fullmatch  # with thousands marked


class AmbiguousDate(Exception):
    """A date such as 01/02/2026, in a file that does not show whether days or months come first."""

    def __init__(self, written: str) -> None:
        super().__init__(written)
        self.written = written


@lru_cache(4096)
def _days_by_order(text: str) -> dict[str, date]:
    """The day that a date means in each order. They differ for `01/02/2026`. Empty if it is no date."""
    text = re.sub("[年月]", "-", text).removesuffix("日")
    year_first, dotted = re.match(r"\d{4}", text), re.match(r"\d\d?\. ?\d\d?\.", text)
    try:
        return {
            DAY_FIRST: _whole_date(text, day_first=not year_first),
            MONTH_FIRST: _whole_date(text, day_first=bool(dotted)),
        }
    except (ValueError, ArithmeticError):
        return {}


def _whole_date(text: str, *, day_first: bool) -> date:
    """Raises `ValueError` for a partial date like `August 2026`, which the two defaults complete differently."""
    (day,) = {parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date() for default in _DEFAULTS}
    return day


def date_order(text: str) -> str:
    """The order that a date must be in: day first for `13/02/2026`. Empty for `01/02/2026`, which fits both."""
    found = re.match(r"(\d\d?)[-/ ](\d\d?)[-/ ]\d\d", text)
    if not found:
        return ""
    first, second = int(found[1]), int(found[2])
    if first > 12 >= second:
        return DAY_FIRST
    if second > 12 >= first:
        return MONTH_FIRST
    return ""


def zone_in(text: str) -> tzinfo | None:
    """The time zone that a text names, as in `Date (UTC+8)`, `+08:00` or `Times are in Asia/Shanghai`."""
    if offset := _OFFSET.search(text):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    for name in _ZONE_NAME.findall(_BEIJING_TIME.sub(" Asia/Shanghai ", text))[:10]:
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(name)
    return UTC if re.search(r"(?<![a-z])(?:utc|gmt)(?![a-z]| ?[-+])", text, re.I) else None


def read_time(text: str, order_of_file: Callable[[], str], zone: tzinfo) -> datetime:
    """The time in the zone that is written with it, or else in `zone`.

    `order_of_file` is asked only about a date that could be read in two ways.
    """
    if day := _is_day_with_offset(text):  # Python would take the offset for a time of day
        text = f"{day[1]}T00:00{day[2]}"
    timestamp = parse_time(text)
    if not timestamp and len(text) < 60:
        text = _as_iso(" ".join(text.split()), order_of_file)
        timestamp = parse_time(text)
    if not timestamp:
        raise RowError(Code.BAD_DATE)
    if text.replace(".", "", 1).isdecimal():  # Unix time
        return moment(timestamp).astimezone(zone)
    time = datetime.fromisoformat(text.upper())
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _as_iso(text: str, order_of_file: Callable[[], str]) -> str:
    """Rewrites a date for `parse_time`: `8/15/26 1:30 PM` gives `2026-08-15T13:30`. Empty if it is no date."""
    if _is_serial(text):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return (datetime(1899, 12, 30) + timedelta(seconds=seconds)).isoformat()
    if _is_grouped_unix_time(text) or re.fullmatch(r"[0-9]{10},[0-9]+", text):
        return re.sub(r"\D", "", text)[:10]
    clock = _CLOCK.search(text)
    written = text[: clock.start()] if clock else text
    if ":" in written:
        return ""
    days = _days_by_order(written)
    if not days:
        return ""
    order = DAY_FIRST if days[DAY_FIRST] == days[MONTH_FIRST] else order_of_file()
    if not order:
        raise AmbiguousDate(written)
    return f"{days[order]}T{_iso_clock(clock)}"


def _iso_clock(clock: re.Match[str] | None) -> str:
    if not clock:
        return "00:00"
    hours, minutes_and_seconds, am_or_pm, utc_before, offset, utc_after = clock.groups("")
    hour = int(hours)
    if am_or_pm:
        hour %= 12
    if am_or_pm.upper() == "PM":
        hour += 12
    if offset:
        offset = re.sub(r"(?<=[-+])(?=\d(?::|$))", "0", offset)  # GMT+8
    elif utc_before or utc_after:
        offset = "Z"
    return f"{hour:02}{minutes_and_seconds}{offset}"

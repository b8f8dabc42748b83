"""Dates as billers and spreadsheets write them. One with no zone is in UTC."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from ingest.times import parse_time

DAY_FIRST, MONTH_FIRST = ORDERS = ("day-first", "month-first")
_CLOCK = re.compile(
    r"[ ,T]+(?:at )?(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(?:Z|UTC|GMT)? ?([-+]\d\d(?::?\d\d)?)?(?: UTC)?$",
    re.I,
)
_DEFAULTS = datetime(2004, 1, 1), datetime(2008, 3, 3)
_SERIAL = re.compile(r"[3-7][0-9]{4}([.,][0-9]+)?").fullmatch  # a spreadsheet's count of days
_UNIX = re.compile(r"[0-9]{1,3}([,. ][0-9]{3}){3}").fullmatch  # with thousands marked


class AmbiguousDate(ValueError):
    pass


@lru_cache(4096)
def _readings(text: str) -> dict[str, date]:
    """The day that a date means, in each order in which it means one."""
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
    """A part that the text leaves out comes from the default, so two defaults must give one date."""
    (day,) = {parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date() for default in _DEFAULTS}
    return day


def date_order(text: str) -> str:
    """The order that a date proves its file to use, if it proves one."""
    if found := re.match(r"(\d\d?)[-/ ](\d\d?)[-/ ]\d\d", text):
        return {(True, False): DAY_FIRST, (False, True): MONTH_FIRST}.get((int(found[1]) > 12, int(found[2]) > 12), "")
    return ""


def read_time(text: str, order_of_file: Callable[[], str]) -> int:
    """Microseconds since 1970. Raises `ValueError` if it is no date."""
    found = parse_time(text) or (len(text) < 60 and parse_time(_as_iso(" ".join(text.split()), order_of_file)))
    if not found:
        raise ValueError("the date cannot be read")
    return found


def _as_iso(text: str, order_of_file: Callable[[], str]) -> str:
    if _SERIAL(text):
        return (datetime(1899, 12, 30) + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))).isoformat()
    if _UNIX(text) or re.fullmatch(r"[0-9]{10},[0-9]+", text):
        return re.sub(r"\D", "", text)[:10]
    clock = _CLOCK.search(text)
    written = text[: clock.start()] if clock else text
    if ":" in written or not (days := _readings(written)):
        return ""
    if not (order := DAY_FIRST if days[DAY_FIRST] == days[MONTH_FIRST] else order_of_file()):
        raise AmbiguousDate(f"{written} may have its day or its month first")
    hours, rest, half, offset = clock.groups("") if clock else ("0", ":00", "", "")
    hour = int(hours) % 12 + 12 * (half.upper() == "PM") if half else int(hours)
    return f"{days[order]}T{hour:02}{rest}{offset}"

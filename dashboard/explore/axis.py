"""The places along a chart's time axis, and what each is called."""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import get_language

from dashboard.explore.links import query_string
from dashboard.explore.spans import Span, StepKey
from dashboard.periods import Period, day_and_month, day_text, local


class Place(NamedTuple):
    key: StepKey
    label: str  # on the axis
    name: str  # in full
    query: str  # its period, for a URL


def every_place(span: Span, step: str) -> list[Place]:
    return _every_place(span, step, get_language(), timezone.get_default_timezone_name())


@lru_cache(32)
def _every_place(span: Span, step: str, language: str, zone: str) -> list[Place]:
    """Kept, since a month has over 700 hours, and each change of measure or grouping draws the same ones."""
    return places(span, step, span.keys(step))


def places(span: Span, step: str, keys: Iterable[StepKey]) -> list[Place]:
    days = span.days
    found = []
    for key in keys:
        part = span.part(step, key)
        found.append(Place(key, _label(days, step, key), str(part), query_string(part.query())))
    return found


def _label(days: Period, step: str, key: StepKey) -> str:
    """No two are the same, or Plotly would draw them as one."""
    first, last = days
    if not isinstance(key, date):
        time = local(key)
        label = f"{time:%H:%M}" if first == last else f"{day_and_month(time.date())} {time:%H:%M}"
        return f"{label} {time:%Z}" if time.fold else label
    if step == "month":
        return day_text(key, "SHORT_YEAR_MONTH_FORMAT")
    return day_text(max(key, first), "MONTH_DAY_FORMAT" if (last - first).days < 365 else "DATE_FORMAT")

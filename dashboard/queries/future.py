"""Requests dated in the future, as a wrong clock or time zone leaves them. They are not spent until their time."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

from dashboard.periods import local, midnight
from dashboard.queries.aggregate import aggregate
from dashboard.queries.selection import Selection
from ingest.models import Request
from ingest.times import now
from pricing.times import MINUTE_US

CLOCK_SKEW_MINUTES = 5  # a sender's clock may run this far ahead of the server's


class Future(NamedTuple):
    requests: int
    spend: int
    since: int  # when the future begins


def so_far(selection: Selection) -> Selection:
    """Without its future requests. It still ends at a midnight if it can, so that the rollups can answer."""
    start = future_start()
    first = _first_from(start, selection)
    if first is None:
        return selection
    return replace(selection, until=max(start, midnight(local(first).date())))


def future_among(selection: Selection) -> Future | None:
    start = future_start()
    if _first_from(start, selection) is None:
        return None
    found = aggregate(replace(selection, since=max(selection.since or 0, start)), figures=["spend"]).whole.figures
    return Future(found["requests"], found["spend"], start) if found["requests"] else None


def future_start() -> int:
    return (ceil(now() / MINUTE_US) + CLOCK_SKEW_MINUTES) * MINUTE_US


def _first_from(start: int, selection: Selection) -> int | None:
    """The time of the first request of its projects from `start` to its end, whatever its other filters."""
    if selection.until and selection.until <= start:
        return None
    ahead = Request.objects.filter(project_id__in=selection.projects, timestamp__gte=start)
    if selection.until:
        ahead = ahead.filter(timestamp__lt=selection.until)
    return ahead.order_by("timestamp").values_list("timestamp", flat=True).first()

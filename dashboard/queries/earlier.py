"""The earlier time that a selection is compared with. Every selection here has both its bounds."""

from dataclasses import replace
from math import ceil

from dashboard.periods import DAY, Period, local
from dashboard.queries.selection import Selection
from ingest.times import now
from pricing.times import DAY_US, MINUTE_US, microseconds


def bounds(selection: Selection) -> tuple[int, int]:
    return selection.since or 0, selection.until or 0


def length_us(selection: Selection) -> int:
    """Of a period that is still running, only the part that has passed, in whole minutes."""
    (since, until), present = bounds(selection), ceil(now() / MINUTE_US) * MINUTE_US
    return (present if since < present < until else until) - since


def period_before(selection: Selection) -> Selection:
    """The month before a month. Otherwise the same times of day, as many days earlier as it lasts."""
    if selection.whole_days:
        days = Period(*selection.dates).previous
        return _between(selection, days.start, days.end)
    since, until = bounds(selection)
    return days_before(selection, ceil((until - since) / DAY_US))


def days_before(selection: Selection, days: int) -> Selection:
    since, until = (microseconds(local(bound) - days * DAY) for bound in bounds(selection))
    return _between(selection, since, until)


def as_far_as(selection: Selection, base: Selection) -> Selection:
    """Half of today is compared with the same half of another day."""
    (since, until), (base_since, base_until) = bounds(selection), bounds(base)
    passed = length_us(selection)
    return replace(base, until=min(base_until, base_since + passed)) if passed < until - since else base


def _between(selection: Selection, since: int, until: int) -> Selection:
    """No request is older than 1970, and a bound of 0 would mean none."""
    since = max(since, 1)
    return replace(selection, since=since, until=max(until, since + 1))

"""How Months words a grouping and a change, and where the change leads."""

from typing import NamedTuple

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext

from dashboard.filter_fields import time_text
from dashboard.filters import PERIOD, Query
from dashboard.formatting import usd
from dashboard.queries.earlier import bounds
from dashboard.queries.trend import Change

_GROUPINGS = {
    "project": _("Project"),
    "provider": _("Provider"),
    "model": _("Model"),
    "user": _("User"),
    "day": _("Day"),
}


class ShownChange(NamedTuple):
    amount: str  # with its sign
    rate: str  # empty if nothing changed
    query: Query  # of its explanation


def grouping_name(group_by: str) -> str:
    return str(_GROUPINGS.get(group_by) or _("Tag: {name}").format(name=group_by.removeprefix("tag:")))


def shown_change(change: Change | None, filters: Query) -> ShownChange | None:
    """The explanation is given both periods, so that it arrives at the same amount."""
    if not change:
        return None
    query = {name: values for name, values in filters.items() if name not in PERIOD}
    for prefix, selection in (("", change.selection), ("base_", change.base)):
        since, until = bounds(selection)
        query |= {f"{prefix}since": [time_text(since)], f"{prefix}until": [time_text(until, is_end=True)]}
    return ShownChange(signed(change.size), _rate(change), query)


def signed(ticks: int) -> str:
    return f"+{usd(ticks)}" if ticks > 0 else usd(ticks)


def _rate(change: Change) -> str:
    if not change.size:
        return ""
    if change.base_amount <= 0:
        return pgettext("spend", "new")
    rate = abs(change.size) / change.base_amount
    arrow = "▲" if change.size > 0 else "▼"
    return f"{arrow}\N{NO-BREAK SPACE}{rate:,.{1 if rate < 0.1 or 0.99 < rate < 1 else 0}%}"

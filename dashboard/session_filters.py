"""The query string of the Sessions list."""

from dashboard.filters import Filters
from dashboard.params import SessionOrder


class SessionFilters(SessionOrder, Filters):
    before = None  # type: ignore[assignment]

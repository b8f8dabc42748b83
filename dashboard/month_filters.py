"""The query string of a month's statement: the filters, and what to group by."""

from typing import Self

from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext as _
from rest_framework.request import Request

from dashboard.filters import Filters
from dashboard.params import Grouping, month_in_path
from dashboard.periods import Period
from dashboard.queries.selection import Selection


class MonthFilters(Grouping, Filters):
    month: Period  # type: ignore[assignment]  # the field of that name stays in `fields`

    def __init__(self, data: QueryDict, month: Period) -> None:
        super().__init__(data)
        self.month = month
        self.end = month.end  # a page brings it forward, so that its links too leave out future requests

    @classmethod
    def of(cls, request: HttpRequest | Request, month: str) -> Self:
        """For a route with the month in its path."""
        return cls(request.GET, month_in_path(month))

    @property
    def group_by(self) -> str:  # type: ignore[override]
        return self.checked()["group_by"]

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("month") not in (None, self.month):
            self.add_error("month", _("The path names another month."))

    def of_any_time(self, projects: tuple[int, ...]) -> Selection:
        """The filters but for the period, to hold for other months."""
        query = QueryDict(mutable=True)
        for name, values in self.query_without_period.items():
            query.setlist(name, values)
        return Filters(query).selection(projects)

    def bounds(self) -> tuple[int, int]:
        since, until = super().bounds()
        return max(since or 0, self.month.start), min(until or self.end, self.end)

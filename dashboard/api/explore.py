from collections.abc import Sequence
from datetime import date
from typing import Self

from django import forms
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.api.base import ReadView, documented, reply
from dashboard.api.shapes import Totals
from dashboard.explore.dimensions import key_text
from dashboard.explore.export import exact
from dashboard.explore.forms import GroupsForm, Paging
from dashboard.explore.measures import DisplayMeasure, figures_for
from dashboard.filters import Filters, selection_of
from dashboard.queries.aggregate import Figures, aggregate
from dashboard.queries.figures import TOTALS
from ingest.models import measures

_SUMS = [name for name in TOTALS if not name.endswith("_saving")]  # the answer has no use for the others


class GroupPaging(Paging):
    limit = forms.IntegerField(required=False, min_value=1, max_value=1000, help_text="50 by default.")


class MeasuredTotals(Totals):
    measures: dict[str, str | float | None]

    @classmethod
    def of_figures(cls, figures: Figures, asked: Sequence[DisplayMeasure], *more: object) -> Self:
        sums = measures.Totals(**{name: figures[name] for name in _SUMS})
        return cls.of(sums, {measure.name: exact(measure, figures) for measure in asked}, *more)


class ExploredGroup(MeasuredTotals):
    key: list[str | None]


class PrunedRequests(Struct):
    """Requests that are in no group. With `in_totals` they are in `rest`; otherwise up to this many are left out."""

    requests: int
    since: date
    until: date
    in_totals: bool


class Explored(Struct):
    totals: MeasuredTotals
    groups: list[ExploredGroup]
    rest: MeasuredTotals
    pruned: PrunedRequests | None
    next: str | None


class ExploreView(ReadView):
    @documented("explore", Explored, GroupsForm, GroupPaging, Filters)
    def get(self, request: Request) -> HttpResponse:
        """The matching requests, by up to three dimensions. The groups and the rest add up to the totals."""
        form, paging = GroupsForm(request.GET), GroupPaging(request.GET).checked()
        group_by, asked = form.checked()["group_by"], form.checked()["measure"]
        limit, offset = paging["limit"] or 50, paging["offset"] or 0
        figures = [*_SUMS, *figures_for(asked)]
        found = aggregate(selection_of(request), group_by, figures=figures, limit=limit, offset=offset, **form.ranking)
        projects = self.project_names
        groups = []
        for group in found.groups:
            key = [key_text(name, part, projects) for name, part in zip(group_by, group.key, strict=True)]
            groups.append(ExploredGroup.of_figures(group.figures, asked, key))
        pruned = found.pruned
        return reply(
            Explored(
                totals=MeasuredTotals.of_figures(found.whole.figures, asked),
                groups=groups,
                rest=MeasuredTotals.of_figures(found.rest.figures, asked),
                pruned=PrunedRequests(pruned.requests, *pruned.days, pruned.in_totals) if pruned else None,
                next=self.next_url(offset=offset + limit) if found.has_more else None,
            )
        )

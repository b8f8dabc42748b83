"""One view of Explore, as its URL describes it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, QueryDict

from dashboard.access import chosen_ids, chosen_project_name, visible_projects
from dashboard.explore import dimensions
from dashboard.explore.forms import BY_KEY, NO_GROUPS, PageForm
from dashboard.explore.measures import BUCKETS, MEASURES, DisplayMeasure
from dashboard.explore.spans import STEPS, Span
from dashboard.filters import Filters, PeriodFilters
from dashboard.formatting import short
from dashboard.queries.selection import Selection

Keys = Mapping[str, Any]  # a group's key in each of some dimensions


class View:
    def __init__(self, request: HttpRequest, filters: PeriodFilters) -> None:
        given = PageForm(request.GET).checked()
        self.filters = filters
        self.selection = filters.selection(chosen_ids(request))
        self.span = Span(*filters.bounds())
        self.project = chosen_project_name(request)
        self.project_names = {project.pk: project.name for project in visible_projects(request)}
        self.group_by: list[str] = given["group_by"]
        self.measure: DisplayMeasure = given["measure"][-1] if given["measure"] else MEASURES["spend"]
        self.compare: bool = given["compare"] == "true"
        self.per: str = given["per"]
        self.offset: int = given["offset"] or 0
        is_shown = given["sort"] in (BY_KEY, *(column.name for column in self.columns))
        self.chosen_sort: dict[str, str] = {"sort": given["sort"], "order": given["order"]} if is_shown else {}

    @cached_property
    def columns(self) -> list[DisplayMeasure]:
        """The chosen measure comes first."""
        buckets = BUCKETS if self.measure.name == "tokens" else []
        others = [MEASURES[name] for name in ("requests", "spend") if name != self.measure.name]
        return [self.measure, *buckets, *others]

    @property
    def sort(self) -> str:
        if self.chosen_sort:
            return self.chosen_sort["sort"]
        return BY_KEY if self.group_by and self.group_by[0] in STEPS else self.measure.ranked_by

    @property
    def rising(self) -> bool:
        return self.chosen_sort.get("order") == "asc"

    @property
    def time_dimensions(self) -> list[str]:
        return [step for step in STEPS if step in self.group_by]

    @cached_property
    def step(self) -> str:
        """The time that a bar covers."""
        wanted = [step for step in (self.per, *self.time_dimensions) if step and self.span.fits(step)]
        return wanted[0] if wanted else self.span.readable_step

    @property
    def settings(self) -> dict[str, Any]:
        """Its query but for the filters, the project and the page of rows."""
        return {
            "group_by": self.group_by or NO_GROUPS,
            "measure": self.measure.name,
            "compare": "true" if self.compare else "",
            "per": self.per,
            **self.chosen_sort,
        }

    @property
    def earlier_selection(self) -> Selection:
        """The filters are read again, since `same_model` may stand for other spellings in the period before."""
        at_any_time = Filters(QueryDict(urlencode(self.filters.query_without_period, doseq=True)))
        return at_any_time.selection(self.selection.projects).during(*self.span.previous)

    def keys_of(self, key: Sequence[Any], group_by: Sequence[str] | None = None) -> dict[str, Any]:
        """A key from `aggregate`, by dimension, and with a project's name in place of its id."""
        keys = dict(zip(self.group_by if group_by is None else group_by, key, strict=False))
        if "project" in keys:
            keys["project"] = self.project_names[keys["project"]]
        return keys

    def span_of(self, keys: Keys) -> Span:
        span = self.span
        for step in keys.keys() & STEPS:
            span = span.part(step, keys[step])
        return span

    def earlier_span(self, keys: Keys) -> Span | None:
        """The time in the period before that a row is compared with."""
        step = next((step for step in STEPS if step in keys), None)
        if not step:
            return self.span.previous
        earlier = self.span.earlier_key(step, keys[step])
        return self.span.previous.part(step, earlier) if earlier else None

    def name_of(self, dimension: str, key: Any) -> str:
        if dimension in STEPS:
            return str(self.span.part(dimension, key))
        return short(str(dimensions.value_name(dimension, key)))

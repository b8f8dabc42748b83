"""The links that lead on from a view. A page has hundreds, so what they share is worked out once."""

from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django.urls import reverse

from dashboard.explore.forms import BY_KEY, NO_GROUPS
from dashboard.explore.measures import DisplayMeasure
from dashboard.explore.spans import STEPS, Span
from dashboard.explore.view import Keys, View
from dashboard.filters import PERIOD, flagged

_SHORTER_STEP = {"day": "hour", "week": "day", "month": "day"}


def query_string(values: Mapping[str, Any]) -> str:
    return urlencode({name: value for name, value in values.items() if value}, doseq=True, safe=":")


def _url(path: str, *query_strings: str) -> str:
    return f"{path}?{'&'.join(filter(None, query_strings))}"


def _order(measure: DisplayMeasure) -> str:
    return f"sort={measure.logs_sort}" if measure.logs_sort else ""


class Links:
    def __init__(self, view: View) -> None:
        self.view = view
        self._explore, self._logs, self._explain = reverse("explore"), reverse("logs"), reverse("explain")
        self._period = query_string(view.span.query())
        # A period such as the last 7 days stays relative until a time is chosen, since the view may be saved.
        self._period_as_given = query_string({name: view.filters.query.get(name) for name in PERIOD})
        self._filters_by_keys: dict[tuple[Any, ...], str] = {}

    def changed(self, **settings: Any) -> str:
        return _url(
            self._explore, self._filters({}), self._period_as_given, query_string(self.view.settings | settings)
        )

    def during(self, span: Span) -> str:
        return _url(self._explore, self._filters({}), query_string(span.query() | self.view.settings))

    @property
    def unfiltered(self) -> str:
        project = query_string({"project": self.view.project})
        return _url(self._explore, project, self._period_as_given, query_string(self.view.settings))

    @property
    def kept_fields(self) -> list[tuple[str, str]]:
        """What stays when another measure, dimension or comparison is chosen."""
        return [*parse_qsl(self._filters({})), *parse_qsl(self._period_as_given), ("per", self.view.per)]

    @property
    def of_bars(self) -> tuple[str, str, str]:
        """The same view in shorter steps, the explanation, and the requests. Each bar adds its own period."""
        filters = self._filters({})
        zoomed = self.view.settings | {"group_by": self._dimensions_within([self.view.step]), "per": ""}
        return (
            _url(self._explore, filters, query_string(zoomed)),
            _url(self._explain, filters),
            _url(self._logs, filters, _order(self.view.measure)),
        )

    def narrowed(self, keys: Keys) -> str:
        """One row's requests, by the dimensions that are left."""
        settings = self.view.settings | {"group_by": self._dimensions_within(keys), "sort": "", "order": ""}
        if keys.keys() & STEPS:
            return _url(self._explore, self._filters(keys), self._times(keys), query_string(settings | {"per": ""}))
        return _url(self._explore, self._filters(keys), self._period_as_given, query_string(settings))

    def requests(self, keys: Keys, measure: DisplayMeasure) -> str:
        return _url(self._logs, self._filters(keys), self._times(keys), _order(measure))

    def earlier_requests(self, keys: Keys, span: Span) -> str:
        return _url(self._logs, self._filters(keys), query_string(span.query()), _order(self.view.measure))

    def explanation(self, keys: Keys, base: Span | None) -> str:
        """With no `base`, the explanation chooses what to compare with."""
        base_query = query_string(base.query("base_")) if base else ""
        return _url(self._explain, self._filters(keys), self._times(keys), base_query)

    @property
    def whole_explanation(self) -> str:
        return self.explanation({}, self.view.span.previous if self.view.compare else None)

    @property
    def tag_comparisons(self) -> dict[str, str]:
        """For each tag that the view groups by, the page that compares two of its values."""
        tags = [name for name in self.view.group_by if name.startswith("tag:")]
        return {tag.removeprefix("tag:"): self._of_whole(self._explain, compare=tag) for tag in tags}

    @property
    def unpriced(self) -> str:
        return _url(self._logs, query_string(flagged(self._query({}), "cost_unknown")), self._period)

    @property
    def what_if(self) -> str:
        return self._of_whole(reverse("what-if"))

    @property
    def csv(self) -> str:
        """With no groups, the file has a row for each bar."""
        view, path = self.view, reverse("export-explore")
        if not view.group_by:
            return self._of_whole(path, group_by=view.step, measure=view.measure.name, sort=BY_KEY)
        order = "asc" if view.rising else ""
        return self._of_whole(path, group_by=view.group_by, measure=view.measure.name, sort=view.sort, order=order)

    def _of_whole(self, path: str, **more: Any) -> str:
        return _url(path, query_string(self._query({}) | more), self._period)

    def _filters(self, keys: Keys) -> str:
        """Without the period."""
        labels = tuple((dimension, key) for dimension, key in keys.items() if dimension not in STEPS)
        if labels not in self._filters_by_keys:
            self._filters_by_keys[labels] = query_string(self._query(dict(labels)))
        return self._filters_by_keys[labels]

    def _query(self, keys: Keys) -> dict[str, Any]:
        return {"project": self.view.project, **self.view.filters.narrowed_without_period(keys)}

    def _times(self, keys: Keys) -> str:
        return query_string(self.view.span_of(keys).query()) if keys.keys() & STEPS else self._period

    def _dimensions_within(self, fixed: Collection[str]) -> list[str] | str:
        """Those that still divide the requests, once these have one value. A day gives way to its hours."""
        if not self.view.group_by:
            return NO_GROUPS
        left = [_SHORTER_STEP.get(name) if name in fixed else name for name in self.view.group_by]
        return [name for name in dict.fromkeys(left) if name] or ["model"]

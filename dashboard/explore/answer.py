"""Asks for a view's figures, in as few scans as it can."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dashboard.charts import SERIES_SHOWN
from dashboard.explore.forms import BY_KEY
from dashboard.explore.measures import DisplayMeasure, figures_for
from dashboard.explore.spans import STEPS, key_at
from dashboard.explore.view import View
from dashboard.queries import rollups
from dashboard.queries.aggregate import Breakdown, aggregate, answers
from dashboard.queries.question import Question
from dashboard.queries.rollups import Pruned
from dashboard.queries.selection import Selection
from ingest.runtime.sql import snapshot

ROWS = 50
Key = tuple[Any, ...]


@dataclass
class Answer:
    """Of one period. The table and the chart are one breakdown wherever they can be."""

    table: Breakdown
    chart: Breakdown
    hidden: Pruned | None  # from the table's measure

    @property
    def only_in_table(self) -> Pruned | None:
        """Pruned requests that the table's total counts, and the chart cannot draw."""
        return None if self.hidden and not self.hidden.in_totals else self.chart.pruned


@dataclass
class Comparison:
    before: Answer
    earlier_keys: dict[Key, Key]  # for each row that has a counterpart; they differ only in their times


def answer(view: View) -> tuple[Answer, Comparison | None]:
    with snapshot():
        current = _current(view)
        return current, _comparison(view, current.table) if view.compare else None


def series_dimensions(view: View) -> list[str]:
    return [name for name in view.group_by if name not in STEPS]


def _current(view: View) -> Answer:
    sort = None if view.sort == BY_KEY else view.sort
    rows = {"sort": sort, "rising": view.rising, "limit": ROWS, "offset": view.offset}
    return _ask(view, view.selection, view.columns, series_dimensions(view), **rows)


def _comparison(view: View, current: Breakdown) -> Comparison:
    selection = view.earlier_selection
    earlier_keys = _earlier_keys(view, [group.key for group in current.groups])
    if not (current.has_more or view.offset or view.time_dimensions):  # so there is room for groups that have gone
        before = _ask(view, selection, [view.measure], (), sort=view.measure.ranked_by, limit=ROWS)
        if not before.table.has_more:
            return Comparison(before, earlier_keys)
    keys = list(dict.fromkeys(earlier_keys.values()))
    return Comparison(_ask(view, selection, [view.measure], (), keys=keys), earlier_keys)


def _earlier_keys(view: View, keys: Sequence[Key]) -> dict[Key, Key]:
    if not view.time_dimensions:
        return {key: key for key in keys}
    found = {}
    for key in keys:
        if base := view.earlier_span(view.keys_of(key)):
            parts = zip(view.group_by, key, strict=True)
            found[key] = tuple(key_at(name, base.since) if name in STEPS else part for name, part in parts)
    return found


def _ask(
    view: View, selection: Selection, columns: Sequence[DisplayMeasure], series: Sequence[str], **rows: Any
) -> Answer:
    """`rows` chooses the table's groups, as for `aggregate`. The chart needs them only by the dimensions `series`."""
    measure, figures = view.measure, figures_for(columns)
    if view.time_dimensions:
        drawn = Question(series, sort=measure.ranked_by, limit=SERIES_SHOWN, over=view.step)
        table, chart = answers(selection, figures, Question(view.group_by, **rows), drawn)
    else:
        table = chart = aggregate(
            selection, view.group_by, figures=figures, over=view.step, charted=SERIES_SHOWN, **rows
        )
        if chart.pruned:  # the rollups may know a user's month, though not the user's days
            table = aggregate(selection, view.group_by, figures=figures, **rows)
    return Answer(table, chart, table.pruned if measure.survives_pruning else rollups.pruned_among(selection))

"""Explore's table, worded and linked, for templates/explore/table.html."""

from functools import cached_property
from typing import NamedTuple

from django.utils.html import format_html
from django.utils.translation import gettext as _

from dashboard import formatting
from dashboard.charts import SERIES_SHOWN
from dashboard.explore import dimensions
from dashboard.explore.answer import ROWS, Answer, Comparison, Key
from dashboard.explore.forms import BY_KEY
from dashboard.explore.links import Links
from dashboard.explore.measures import DisplayMeasure, Unit
from dashboard.explore.view import Keys, View
from dashboard.queries.aggregate import Figures, Group
from dashboard.queries.figures import FIGURES
from dashboard.words import Text


class Cell(NamedTuple):
    text: Text
    url: str = ""
    is_unknown: bool = False

    def __str__(self) -> str:
        """As HTML, which a template would be slow to write for every cell."""
        kind = "unknown" if self.is_unknown else "known"
        if self.url:
            return format_html('<a class="{}" href="{}">{}</a>', kind, self.url, self.text)
        return format_html('<span class="{}">{}</span>', kind, self.text)


class Heading(NamedTuple):
    label: Text
    url: str  # sorts by it
    order: str  # for `aria-sort`, if the rows are sorted by it


class Row(NamedTuple):
    names: list[Cell]
    measure: Cell
    others: list[Cell]
    before: Cell | None
    change: Cell | None
    size: str  # of its bar, as a percentage of the longest
    series: int | str | None  # its number in the chart, from 1, or `other`
    is_partly_unpriced: bool

    @property
    def url(self) -> str:
        """Narrows the view to the whole row."""
        return self.names[-1].url


class Table:
    def __init__(self, view: View, links: Links, current: Answer, comparison: Comparison | None) -> None:
        self.view, self.links, self.current, self.comparison = view, links, current, comparison
        self.found = current.table
        self._before = {group.key: group.figures for group in comparison.before.table.groups} if comparison else {}
        self._longest = max((abs(view.measure.value(group.figures) or 0) for group in self.found.groups), default=0)
        self._nothing = {name: FIGURES[name].of_nothing for name in self.found.whole.figures}
        is_charted = not view.time_dimensions and view.measure.name != "tokens"
        charted = current.chart.groups[:SERIES_SHOWN] if is_charted else []
        self._series = {group.key: number for number, group in enumerate(charted, 1)}

    @property
    def name_headings(self) -> list[Heading]:
        first, *others = [dimensions.label_of(name) for name in self.view.group_by] or [""]
        url = self.links.changed(sort=BY_KEY, order="") if first else ""
        order = "ascending" if self.view.sort == BY_KEY else ""
        return [Heading(first, url, order), *(Heading(label, "", "") for label in others)]

    @property
    def figure_headings(self) -> list[Heading]:
        return [self._heading(column) for column in self.view.columns]

    @property
    def rows(self) -> list[Row]:
        """With a comparison, the groups that only the period before had come last."""
        shown = {group.key for group in self.found.groups}
        gone = [] if self.view.time_dimensions else [key for key in self._before if key not in shown]
        return [self._group_row(group) for group in (*self.found.groups, *(Group(key, self._nothing) for key in gone))]

    @property
    def rest(self) -> Row | None:
        if not self.view.group_by:
            return None
        figures, before = self.found.rest.figures, None
        if self.comparison and len(self.comparison.earlier_keys) == len(self.found.groups):
            before = self.comparison.before.table.rest.figures
        if not figures["requests"] and not (before and before["requests"]):
            return None
        name = _("Pruned, and all others") if self.found.pruned and self.found.pruned.in_totals else _("All others")
        return self._row([Cell(name, self.next_url)], figures, before, keys=None)

    @cached_property
    def total(self) -> Row:
        before = self.comparison.before.table.whole.figures if self.comparison else None
        return self._row([Cell(_("Total"))], self.found.whole.figures, before, keys={})

    @property
    def first_rank(self) -> int:
        return self.view.offset + 1

    @property
    def last_rank(self) -> int:
        return self.view.offset + len(self.found.groups)

    @property
    def previous_url(self) -> str:
        return self.links.changed(offset=max(self.view.offset - ROWS, 0)) if self.view.offset else ""

    @property
    def next_url(self) -> str:
        return self.links.changed(offset=self.last_rank) if self.found.has_more else ""

    def _heading(self, column: DisplayMeasure) -> Heading:
        if self.view.sort != column.name:
            return Heading(column.label, self.links.changed(sort=column.name, order="desc"), "")
        if self.view.rising:
            return Heading(column.label, self.links.changed(sort=column.name, order="desc"), "ascending")
        return Heading(column.label, self.links.changed(sort=column.name, order="asc"), "descending")

    def _group_row(self, group: Group) -> Row:
        """A name narrows the view to itself and the names on its left."""
        view, keys = self.view, self.view.keys_of(group.key)
        names = [
            Cell(view.name_of(dimension, key), self.links.narrowed(view.keys_of(group.key[:depth])), key is None)
            for depth, (dimension, key) in enumerate(keys.items(), 1)
        ]
        row = self._row(names, group.figures, self._figures_before(group.key), keys)
        size = abs(view.measure.value(group.figures) or 0) / (self._longest or 1)
        return row._replace(size=f"{size:.1%}", series=self._series.get(group.key, "other") if self._series else None)

    def _figures_before(self, key: Key) -> Figures | None:
        if not self.comparison:
            return None
        if key in self.comparison.earlier_keys:
            return self._before.get(self.comparison.earlier_keys[key], self._nothing)
        return None if self.view.time_dimensions else self._before[key]

    def _row(self, names: list[Cell], figures: Figures, before: Figures | None, keys: Keys | None) -> Row:
        """`keys` is `None` for the rest, which no filter describes."""
        measure, *others = (self._figure(column, figures, keys) for column in self.view.columns)
        before_cell, change = self._compared(figures, before, keys) if self.comparison else (None, None)
        is_partly_unpriced = 0 < figures["unpriced_requests"] < figures["requests"]
        return Row(names, measure, others, before_cell, change, "", None, is_partly_unpriced)

    def _figure(self, column: DisplayMeasure, figures: Figures, keys: Keys | None) -> Cell:
        url = self.links.requests(keys, column) if keys is not None and figures["requests"] else ""
        return Cell(column.text(figures), url, bool(column.why_unknown(figures)))

    def _compared(self, figures: Figures, before: Figures | None, keys: Keys | None) -> tuple[Cell, Cell]:
        assert self.comparison
        measure, unknown = self.view.measure, Cell(formatting.NOTHING, is_unknown=True)
        if before is None:
            return unknown, unknown
        if _is_incomplete(self.comparison.before, is_total=keys == {}):
            return Cell(_("pruned"), is_unknown=True), unknown
        cell = Cell(measure.text(before), is_unknown=bool(measure.why_unknown(before)))
        earlier = None if keys is None else self.view.earlier_span(keys)
        if keys is not None and earlier and before["requests"]:
            cell = cell._replace(url=self.links.earlier_requests(keys, earlier))
        now, then = measure.value(figures), measure.value(before)
        if now is None or then is None or _is_incomplete(self.current, is_total=keys == {}):
            return cell, unknown
        url = "" if keys is None else self.links.explanation(keys, earlier)
        return cell, Cell(_change(measure, now, then), url)


def _is_incomplete(period: Answer, *, is_total: bool) -> bool:
    return period.hidden is not None and not (is_total and period.hidden.in_totals)


def _change(measure: DisplayMeasure, now: float, before: float) -> str:
    if now == before:
        return _("no change")
    arrow, size = "▲" if now > before else "▼", abs(now - before)
    if measure.unit is Unit.RATE:
        return _("{arrow} {size} points").format(arrow=arrow, size=formatting.percent(size).removesuffix("%"))
    if before <= 0:
        return f"{arrow} {measure.written(size)}"
    return f"{arrow} {measure.written(size)} ({formatting.percent(size / before)})"

"""Explore's chart: the measure over time, in stacked bars where groups add up, and otherwise in lines."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from dashboard import charts, currency
from dashboard.explore.answer import Answer, Comparison, series_dimensions
from dashboard.explore.axis import Place, every_place, places
from dashboard.explore.links import Links, query_string
from dashboard.explore.measures import BUCKETS, DisplayMeasure, Unit
from dashboard.explore.spans import StepKey
from dashboard.explore.view import View
from dashboard.formatting import short
from dashboard.queries.aggregate import Figures, Group

Trace = dict[str, Any]
Points = Sequence[Figures | None]  # for each step; `None` where there are no requests


class Chart:
    def __init__(self, view: View, links: Links, current: Answer, comparison: Comparison | None) -> None:
        self.view, self.measure, self.found, self.comparison = view, view.measure, current.chart, comparison
        self.links = links
        if view.span.fits(view.step):
            self.places = every_place(view.span, view.step)
        else:  # centuries have too many months, so only those with requests are drawn
            self.places = places(view.span, view.step, sorted(self.found.whole.over))
        self.steps = [place.key for place in self.places]
        self.labels = [place.label for place in self.places]

    def figure(self) -> charts.Figure:
        traces = self._stacked() if self.measure.adds_up else self._lines()
        if self.comparison and not (self.comparison.before.chart.pruned or self.comparison.before.hidden):
            traces += self._period_before(self.comparison.before.chart.whole)
        x_axis = {"type": "category", "categoryarray": self.labels, "range": [-0.5, len(self.steps) - 0.5]}
        layout = {"barmode": "relative", "xaxis": x_axis, "yaxis": self._y_axis()}
        texts = (_("Zoom in"), _("Explain the change"), _("Open its requests"))
        links = {text: charts.open_ended(url) for text, url in zip(texts, self.links.of_bars, strict=True)}
        return charts.with_links({"data": traces, "layout": layout}, links, map(self._bar, self.places))

    def _stacked(self) -> list[Trace]:
        whole = self._points(self.found.whole)
        if self.measure.name == "tokens":
            return [self._trace(str(bucket.label), f"--{bucket.name}", whole, bucket) for bucket in BUCKETS]
        if not self.found.groups:
            return [self._trace(_("All"), charts.series_colour(1), whole, self.measure)]
        traces, others = self._groups(), [self._others(key) for key in self.steps]
        if any(others):
            traces.append(self._trace(_("All others"), charts.series_colour(None), others, self.measure))
        return traces

    def _lines(self) -> list[Trace]:
        is_one_group = len(self.found.groups) == 1 and not self.found.rest.figures["requests"]
        whole = self._trace(_("All"), "--text", self._points(self.found.whole), self.measure)
        return self._groups() if is_one_group else [*self._groups(), whole]

    def _groups(self) -> list[Trace]:
        traces = []
        for position, group in enumerate(self.found.groups[: charts.SERIES_SHOWN]):
            keys = self.view.keys_of(group.key, series_dimensions(self.view))
            name = " · ".join(self.view.name_of(dimension, key) for dimension, key in keys.items())
            trace = self._trace(name, charts.series_colour(position), self._points(group), self.measure)
            narrowed = self.view.filters.narrowed_without_period(keys)
            changed = keys.keys() | {"without"} if None in keys.values() else keys.keys()
            trace["meta"]["query"] = query_string({name: narrowed.get(name) for name in changed})
            traces.append(trace)
        return traces

    def _others(self, step: StepKey) -> Figures | None:
        """Of use only for a measure that adds up."""
        if step not in self.found.whole.over:
            return None
        drawn = [group.over[step] for group in self.found.groups[: charts.SERIES_SHOWN] if step in group.over]
        whole = self.found.whole.over[step]
        left = {name: amount - sum(figures[name] for figures in drawn) for name, amount in whole.items()}
        return left if left["requests"] else None

    def _period_before(self, whole: Group) -> list[Trace]:
        earlier = [self.view.span.earlier_key(self.view.step, key) for key in self.steps]
        points = [whole.over.get(key) for key in earlier]
        if not any(points):
            return []
        trace = self._trace(_("The period before"), "--muted", points, self.measure)
        return [trace | _line("--muted", "dot")]

    def _points(self, group: Group) -> Points:
        return [group.over.get(key) for key in self.steps]

    def _trace(self, name: str, colour: str, points: Points, measure: DisplayMeasure) -> Trace:
        trace = {
            "name": charts.legend_name(name),
            "meta": {"name": short(name)},
            "x": self.labels,
            "y": [_plotted(measure, figures) if figures else None for figures in points],
            "customdata": [measure.text(figures) if figures else "" for figures in points],
            "hovertemplate": "%{customdata}",
        }
        return trace | ({"type": "bar", "marker": {"color": colour}} if measure.adds_up else _line(colour))

    def _bar(self, place: Place) -> charts.Bar:
        figures = self.found.whole.over.get(place.key)
        title = f"{place.name}: {self.measure.text(figures)}" if figures else place.name
        return {"title": title, "url_end": place.query}

    def _y_axis(self) -> dict[str, Any]:
        match self.measure.unit:
            case Unit.MONEY:
                return charts.money_axis()
            case Unit.RATE:
                return {"tickformat": ".1~%"}
            case Unit.MILLISECONDS:
                return {"tickformat": ",~f", "ticksuffix": " ms"}
            case Unit.COUNT:
                return {"tickformat": ",~f"}


def _plotted(measure: DisplayMeasure, figures: Figures) -> float | None:
    amount = measure.value(figures)
    if amount is not None and measure.is_money:
        return float(currency.shown().convert(int(amount)))
    return amount


def _line(colour: str, dash: str = "solid") -> Trace:
    line = {"color": colour, "width": 2, "dash": dash}
    return {"type": "scatter", "mode": "lines+markers", "line": line, "marker": {"color": colour, "size": 5}}

"""Plotly figures, as plain dicts. A colour is the name of a CSS variable, which charts.js looks up."""

from collections import Counter
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any, TypedDict

from django.urls import reverse
from django.utils.formats import get_format
from django.utils.translation import gettext as _

from dashboard import currency, words
from dashboard.formatting import short
from dashboard.periods import DAY, Period
from dashboard.queries.overview import Overview
from dashboard.queries.turns import Turn

Figure = dict[str, Any]
SERIES_SHOWN = 6  # as many as there are colours


class Bar(TypedDict):
    title: str  # such as "Tue 5 Jan 2027"
    url_end: str  # completes each of the chart's links, such as "since=2027-01-05&until=2027-01-05"


def with_links(figure: Figure, links: Mapping[str, str], bars: Iterable[Bar]) -> Figure:
    """One `Bar` for each place on the x axis, which they must fill evenly. The points of lines can have them too.

    `links` are the starts of URLs, by their text. A click follows the only one, or opens a menu of several.
    """
    return figure | {"links": links, "bars": list(bars)}


def open_ended(url: str) -> str:
    """Ready for a bar to add more of the query."""
    return url if url.endswith("?") else f"{url}&"


def series_colour(position: int | None) -> str:
    """`None` is the series of all the rest."""
    return "--series-other" if position is None else f"--series-{position + 1}"


def legend_name(name: str) -> str:
    if len(name) > 40:
        name = f"{name[:27]}…{name[-12:]}"
    return escape(name, quote=False)  # Plotly reads tags in a name as markup


def money_axis() -> dict[str, Any]:
    return {"tickprefix": currency.shown().symbol, "tickformat": ",~f"}


def _day_axis(period: Period) -> dict[str, Any]:
    """The same span for bars and lines, so that days line up between the two charts."""
    span = [f"{period.first - DAY} 12:00", f"{period.last} 12:00"]
    formats = {"tickformat": get_format("CHART_MONTH_DAY_FORMAT"), "hoverformat": get_format("CHART_DATE_FORMAT")}
    return {"type": "date", "range": span, **formats}


def daily_spend(overview: Overview) -> Figure:
    by_model: Counter[str] = Counter()
    for (_day, model), ticks in overview.spend.items():
        by_model[model] += ticks
    top = [model for model, ticks in by_model.most_common(SERIES_SHOWN) if ticks]
    days = overview.period.days
    series = [Counter({day: overview.spend.get((day, model), 0) for day in days}) for model in top]
    others = {day: totals.spend - sum(spend[day] for spend in series) for day, totals in overview.days.items()}
    series.append(Counter(others))
    names = [model or _("(none)") for model in top]
    shown = currency.shown()
    traces = [
        {
            "type": "bar",
            "name": legend_name(name),
            "meta": {"name": short(name)},
            "x": days,
            "y": [float(shown.convert(spend[day])) for day in days],
            "marker": {"color": series_colour(n if n < len(top) else None)},
            "customdata": [shown.text(spend[day]) for day in days],
            "hovertemplate": "%{customdata}",
        }
        for n, (name, spend) in enumerate(zip([*names, _("Other models")], series, strict=True))
        if spend.total()
    ]
    return {"data": traces, "layout": {"xaxis": _day_axis(overview.period), "yaxis": money_axis()}}


def hit_rates(overview: Overview) -> Figure:
    days = overview.period.days
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": name,
            "x": days,
            "y": [getattr(overview.days[day], field) if day in overview.days else None for day in days],
            "line": {"color": colour, "width": 2, "dash": dash},
            "marker": {"size": 4},
        }
        for name, field, colour, dash in (
            (_("Cold starts exempt"), "hit_rate", "--cache_read", "solid"),
            (_("Raw"), "raw_hit_rate", "--series-other", "dot"),
        )
    ]
    rates = {"range": [0, 1.03], "tickformat": ".0%", "hoverformat": ".1%"}
    return {"data": traces, "layout": {"xaxis": _day_axis(overview.period), "yaxis": rates}}


def turns(shown: list[Turn]) -> Figure:
    numbers = [turn.number for turn in shown]
    traces: list[dict[str, Any]] = [
        {
            "type": "bar",
            "name": words.BUCKETS[bucket],
            "x": numbers,
            "y": [getattr(turn.entry, bucket) for turn in shown],
            "marker": {"color": f"--{bucket}"},
        }
        for bucket in ("cache_read", "cache_write", "uncached_input")
    ]
    headroom = max((turn.entry.input for turn in shown), default=0) * 0.05
    for name, symbol, colour, lift, marked in (
        (_("Cold start"), "circle-open", "--text", 1, [t for t in shown if t.entry.verdict == "cold_start"]),
        (_("Compaction"), "diamond", "--accent", 2, [t for t in shown if t.entry.compacted]),
        (_("Break"), "triangle-down", "--bad", 1, [t for t in shown if t.is_break]),
    ):
        if marked:
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "name": name,
                    "x": [turn.number for turn in marked],
                    "y": [turn.entry.input + headroom * lift for turn in marked],
                    "marker": {"symbol": symbol, "color": colour, "size": 9},
                    "hoverinfo": "name",
                }
            )
    x_axis: dict[str, Any] = {"title": {"text": _("Call")}, "tickformat": "d", "dtick": max(len(shown) // 10, 1)}
    if numbers:
        x_axis["range"] = [numbers[0] - 0.6, numbers[-1] + 0.6]
    title = _("Call {number}")
    links = {_("Receipt"): reverse("request", args=[0]).removesuffix("0")}
    bars = [Bar(title=title.format(number=turn.number), url_end=str(turn.entry.id)) for turn in shown]
    return with_links({"data": traces, "layout": {"xaxis": x_axis, "yaxis": {"tickformat": ",~f"}}}, links, bars)

"""The filters, with what an explanation compares, as they are written in a URL."""

from dataclasses import replace
from functools import cached_property

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from dashboard.filter_fields import TimeField
from dashboard.filters import Filters, PeriodFilters
from dashboard.params import any_or_one_of, text_field
from dashboard.periods import DAY, Period, local
from dashboard.queries.aggregate import aggregate
from dashboard.queries.explain.comparison import Comparison
from dashboard.queries.explain.explanation import Per, length_us
from dashboard.queries.selection import Selection
from ingest.calls.event import MAX_NAME
from pricing.times import microseconds

MOST_VALUES = 200
_HOUR_US = 3600 * 10**6
_PER = {Per.TOTAL.value: _("In total"), Per.DAY.value: _("Per day"), Per.REQUEST.value: _("Per request")}


class ExplainFilters(PeriodFilters):
    base_since = TimeField(help_text="The period to compare with. By default, the one before.")
    base_until = TimeField(is_end=True, help_text="As `until`.")
    compare = text_field("`tag:NAME`, to compare two of its values within the period.", MAX_NAME + 4)
    value = text_field("The value of `compare` to explain. By default, the newest.")
    base_value = text_field("The value to compare it with. By default, the one that came before.")
    per = any_or_one_of(_PER, "What spend is divided by. By default `total`, or with `compare` `request`.")

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        given = self.cleaned_data
        since, until = given["base_since"], given["base_until"]
        if bool(since) != bool(until):
            self.add_error("base_since" if until else "base_until", _("Give both ends of the period to compare with."))
        elif since and since >= until:
            self.add_error("base_until", _("The period to compare with ends before it begins."))
        elif since and given["compare"]:
            self.add_error("compare", _("Compare either two periods or two values."))
        elif (given["value"] or given["base_value"]) and not given["compare"]:
            self.add_error("compare", _("Name the tag whose values are to be compared."))

    def clean_compare(self) -> str:
        name = self.cleaned_data["compare"]
        if name and not name.startswith("tag:"):
            raise forms.ValidationError(_("Write a tag as tag:NAME."))
        return name

    @property
    def chosen_per(self) -> Per:
        given = self.checked()
        return Per(given["per"] or (Per.REQUEST if given["compare"] else Per.TOTAL))

    def comparison(self, projects: tuple[int, ...]) -> Comparison:
        given, (since, until) = self.checked(), self.bounds()
        now = self._at_any_time.selection(projects).during(since, until)
        if dimension := given["compare"]:
            value, base_value = given["value"], given["base_value"]
            if not (value and base_value):
                value, base_value = _two_values(newest_values(now, dimension), value, base_value)
            return Comparison(now.where(dimension, value), now.where(dimension, base_value), dimension)
        since, until = (given["base_since"], given["base_until"]) if given["base_since"] else period_before(now)
        return Comparison(now, replace(now, since=since, until=until))

    @cached_property
    def _at_any_time(self) -> Filters:
        """`same_model` must find the spellings that are in use in either period."""
        query = QueryDict(mutable=True)
        for name, values in self.query_without_period.items():
            query.setlist(name, values)
        return Filters(query)


def newest_values(selection: Selection, dimension: str) -> list[str]:
    """By their first request."""
    labelled = replace(selection, but={**selection.but, dimension: (None,)})
    found = aggregate(labelled, [dimension], figures=(), sort="first_seen", limit=MOST_VALUES)
    return [group.key[0] for group in found.groups]


def _two_values(newest: list[str], value: str, base_value: str) -> tuple[str, str]:
    """Empty text, which no request has, stands for a value that is not to be had."""
    value = value or next((other for other in newest if other != base_value), "")
    position = newest.index(value) if value in newest else len(newest)
    neighbours = [*newest[position + 1 :], *reversed(newest[:position])]
    return value, base_value or next(iter(neighbours), "")


def period_before(selection: Selection) -> tuple[int, int]:
    """The month before a month. Otherwise the same times of day, as many days earlier as it lasts."""
    days = Period(*selection.dates)
    if selection.whole_days:
        return shifted(selection, (days.first - days.previous.first).days, days.previous.end)
    hours = ((selection.until or 0) - (selection.since or 0)) / _HOUR_US
    return shifted(selection, max(-int(-hours // 24), 1))


def shifted(selection: Selection, days: int, end: int | None = None) -> tuple[int, int]:
    """Its bounds so many days earlier. Half of today is compared with the same half of that day."""
    start, stop = selection.since or 0, selection.until or 0
    since = max(microseconds(local(start) - days * DAY), 1)
    until = max(end or microseconds(local(stop) - days * DAY), since + 1)
    passed = length_us(selection)
    if passed < stop - start:
        until = min(until, since + passed + -passed % (60 * 10**6))
    return since, until

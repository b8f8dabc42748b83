"""The filters, with what an explanation compares, as they are written in a URL."""

from dataclasses import replace

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from dashboard.filter_fields import TimeField
from dashboard.filters import Filters, PeriodFilters, dimension_meant, value_meant
from dashboard.params import any_or_one_of, text_field
from dashboard.queries.aggregate import aggregate
from dashboard.queries.earlier import as_far_as, period_before
from dashboard.queries.explain.comparison import Comparison
from dashboard.queries.explain.explanation import Per
from dashboard.queries.rollups import pruned_among
from dashboard.queries.selection import Selection
from ingest.calls.event import MAX_NAME

MOST_VALUES = 200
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
        given, now = self.checked(), movable_selection(self, projects)
        if given["compare"]:
            dimension = dimension_meant(projects, given["compare"])
            value, base_value = (value_meant(projects, dimension, given[name]) for name in ("value", "base_value"))
            if not (value and base_value):
                value, base_value = _two_values(newest_values(now, dimension), value, base_value)
            return Comparison(now.where(dimension, value), now.where(dimension, base_value), dimension)
        if given["base_since"]:
            return Comparison(now, replace(now, since=given["base_since"], until=given["base_until"]))
        base = period_before(now)  # pruned days keep only whole days' totals, so they are not cut short
        return Comparison(now, base if pruned_among(base) else as_far_as(now, base))


def movable_selection(filters: PeriodFilters, projects: tuple[int, ...]) -> Selection:
    """One that also holds for other periods, in which `same_model` may have other spellings."""
    filters.checked()
    query = QueryDict(mutable=True)
    for name, values in filters.query_without_period.items():
        query.setlist(name, values)
    return Filters(query).selection(projects).during(*filters.bounds())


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

"""Reads Explore's own part of a query string. The filters are in `dashboard.filters`."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from dashboard.explore import dimensions
from dashboard.explore.measures import MEASURES, DisplayMeasure
from dashboard.explore.spans import STEPS
from dashboard.params import Checked, one_of, text_field
from ingest.calls.event import MAX_NAME

MOST_DIMENSIONS = 3
NO_GROUPS = "none"
BY_KEY = "key"
_MEASURE_LABELS = {name: measure.label for name, measure in MEASURES.items()}


class GroupsForm(Checked):
    data: QueryDict

    group_by = text_field(
        f"One to three times: {', '.join(f'`{name}`' for name in dimensions.LABELS)} or `tag:NAME`.", MAX_NAME + 4
    )
    measure = one_of(_MEASURE_LABELS, "A further figure for each group. May be repeated.")
    sort = one_of({**_MEASURE_LABELS, BY_KEY: "Key"}, "`spend` by default. `key` sorts by the groups' keys, rising.")
    order = one_of({"desc": "Largest first", "asc": "Smallest first"}, "`desc` by default. Not for `sort=key`.")

    def clean_group_by(self) -> list[str]:
        names = self._dimensions()
        if not names:
            raise forms.ValidationError(_("Give it one to three times."))
        return names

    def clean_measure(self) -> list[DisplayMeasure]:
        names = [self.fields["measure"].clean(name) for name in self.data.getlist("measure")]
        return [MEASURES[name] for name in dict.fromkeys(names) if name]

    @property
    def ranking(self) -> dict[str, Any]:
        """As `aggregate` takes it."""
        given = self.checked()
        sort = given["sort"] or "spend"
        return {"sort": None if sort == BY_KEY else sort, "rising": given["order"] == "asc"}

    def clean_order(self) -> str:
        if self.cleaned_data["order"] == "desc" and self.cleaned_data.get("sort") == BY_KEY:
            raise forms.ValidationError(_("Keys sort only in rising order."))
        return self.cleaned_data["order"]

    def _dimensions(self, *but: str) -> list[str]:
        names = [
            self.fields["group_by"].clean(name) for name in self.data.getlist("group_by") if name not in ("", *but)
        ]
        if len(names) > MOST_DIMENSIONS:
            raise forms.ValidationError(_("Give it one to three times."))
        if not all(map(dimensions.is_dimension, names)):
            choices = ", ".join(dimensions.LABELS)
            raise forms.ValidationError(_("Choose one of {names} or tag:NAME.").format(names=choices))
        return names


class Paging(Checked):
    offset = forms.IntegerField(required=False, min_value=0, max_value=10**9, help_text="How many groups to skip.")


class PageForm(GroupsForm, Paging):
    compare = one_of({"true": "Yes", "false": "No"}, "With the period before.")
    per = one_of({step: step for step in STEPS}, "The time that a bar covers.")

    def clean_group_by(self) -> list[str]:
        if not any(self.data.getlist("group_by")):
            return ["model"]
        return list(dict.fromkeys(self._dimensions(NO_GROUPS)))

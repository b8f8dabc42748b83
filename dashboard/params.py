"""Reads the query strings that pages and the API share. The filters are in `dashboard.filters`."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from dashboard.periods import Period
from dashboard.queries import months
from dashboard.queries.requests import SORTS, Cursor
from dashboard.queries.sessions import ORDERS, Place
from dashboard.words import Text
from ingest.calls.event import MAX_NAME


def text_field(help_text: str, length: int = MAX_NAME) -> forms.CharField:
    return forms.CharField(required=False, max_length=length, strip=False, help_text=help_text)


def one_of(options: Mapping[str, Text], help_text: str) -> forms.ChoiceField:
    wrong = {"invalid_choice": format_lazy(_("Choose one of {names}."), names=", ".join(filter(None, options)))}
    return forms.ChoiceField(required=False, choices=options, help_text=help_text, error_messages=wrong)


def any_or_one_of(options: Mapping[str, Text], help_text: str) -> forms.ChoiceField:
    return one_of({"": _("Any"), **options}, help_text)


class Checked(forms.Form):
    def checked(self) -> dict[str, Any]:
        """The cleaned values. A wrong one answers 400, naming its field."""
        if not self.is_valid():
            raise BadRequest(" ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items()))
        return self.cleaned_data


class MonthField(forms.CharField):
    def clean(self, value: Any) -> Period | None:
        name = super().clean(value)
        if not name:
            return None
        try:
            return Period.month_named(name)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class MonthChoice(Checked):
    month = MonthField(required=False)


class CursorField(forms.RegexField):
    def __init__(self, help_text: str) -> None:
        super().__init__(r"^-?[0-9]{1,18}\.[0-9]{1,18}\Z", required=False, help_text=help_text)

    def clean(self, value: Any) -> Cursor | None:
        text = super().clean(value)
        if not text:
            return None
        return Cursor(*map(int, text.split(".")))


class RequestOrder(Checked):
    sort = any_or_one_of({name: name for name in SORTS}, "`recent` by default. The largest comes first.")

    def clean_sort(self) -> str:
        return self.cleaned_data["sort"] or "recent"


class RequestPaging(RequestOrder):
    before = CursorField("The page to read, from `next`.")
    after = CursorField("The page to read, from `previous`.")


class Offset(Checked):
    offset = forms.IntegerField(required=False, min_value=0, max_value=10**9, help_text="Groups to skip, from `next`.")

    def count(self) -> int:
        return self.checked()["offset"] or 0


class SessionOrder(Checked):
    sort = any_or_one_of({name: name for name in ORDERS}, "`recent` by default. `hit_rate` puts the lowest first.")
    after = forms.RegexField(
        r"^([0-9]{1,18}(\.[0-9]{1,30})?(e-[0-9]{1,3})?_){1,2}[0-9]{1,18}\Z", required=False, help_text="From `next`."
    )

    def clean_sort(self) -> str:
        return self.cleaned_data["sort"] or "recent"

    def clean_after(self) -> Place | None:
        """The last row's sort values and primary key, joined by underscores."""
        if not self.cleaned_data["after"]:
            return None
        *values, pk = self.cleaned_data["after"].split("_")
        if len(values) != len(ORDERS[self.cleaned_data.get("sort", "recent")]):
            raise forms.ValidationError(_("That page belongs to another order."))
        return *(int(text) if text.isdecimal() else float(text) for text in values), int(pk)


class Grouping(Checked):
    group_by = text_field("`project`, `provider`, `model` (the default), `user`, `day` or `tag:NAME`.", MAX_NAME + 4)

    def clean_group_by(self) -> str:
        name = self.cleaned_data["group_by"] or "model"
        if len(set(filter(None, self.data.getlist("group_by")))) > 1:  # type: ignore[attr-defined]
            raise forms.ValidationError(_("A month is grouped by one dimension. `explore` takes up to three."))
        if name in months.GROUPINGS or name.startswith("tag:"):
            return name
        raise forms.ValidationError(_("Choose one of {names} or tag:NAME.").format(names=", ".join(months.GROUPINGS)))


def month_in_path(month: str) -> Period:
    try:
        return Period.month_named(month)
    except ValueError as error:
        raise BadRequest(f"month: {error}") from None

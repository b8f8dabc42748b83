"""What parts/filters.html and parts/periods.html show of a page's filters."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import NamedTuple

from django import template
from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from dashboard.filter_fields import time_text
from dashboard.filters import PERIOD, Filters, Query, flagged, is_filter
from dashboard.formatting import listed
from dashboard.periods import local
from dashboard.words import Text

register = template.Library()
register.filter(flagged)

_PAGING = ("before", "after", "page", "offset")
_ON_EVERY_PAGE = ("project", "currency", *_PAGING)
_MOST_UNREAD_NAMED = 5
_LABELS = {
    "q": _("Id"),
    "days": _("Period"),
    "month": _("Month"),
    "since": _("From"),
    "until": _("To"),
    "provider": _("Provider"),
    "model": _("Model"),
    "same_model": _("Model, in any spelling"),
    "user": _("User"),
    "tag": _("Tag"),
    "without": _("Without"),
    "session_id": _("Session"),
    "status": _("Status"),
    "flag": _("Flag"),
    "also_flag": _("Also flagged"),
    "verdict": _("Prompt cache"),
    "cause": _("Likely cause"),
    "markup": _("Billed against cost"),
    "but_markup": _("Except billed against cost"),
    "streamed": _("Streamed"),
    "min_spend": _("Minimum cost, USD"),
    "min_lost": _("Minimum loss, USD"),
    "min_input": _("Minimum input tokens"),
    "min_output": _("Minimum output tokens"),
    "min_latency": _("Minimum latency, ms"),
    "pick": _("Ticked rows"),
    "base_since": _("The period to compare with"),
    "base_until": _("The period to compare with"),
}
_TABS = {7: _("7 days"), 30: _("30 days"), 90: _("90 days")}
# These have a control that shows their value. Every other filter is carried by a hidden field.
_IN_CONTROLS = ("since", "until", "min_spend", "min_lost", "min_input", "min_output", "min_latency")


class Chip(NamedTuple):
    label: Text
    value: Text
    url_without: str


class HiddenField(NamedTuple):
    name: str
    value: str
    is_period: bool  # a newly chosen range takes its place
    narrows: bool  # it also limits the values that are suggested


class UnreadParameter(NamedTuple):
    name: str
    meant: str  # the nearest name that the page reads, if one is near
    url: str  # with that name in its place, or else without it


class Tab(NamedTuple):
    label: Text
    url: str
    is_current: bool


class TimeControl(NamedTuple):
    type: str
    value: str


class Bar:
    def __init__(self, request: HttpRequest, filters: Filters, search: bool = False, in_month: bool = False) -> None:
        self.path, self.filters, self.search, self.in_month = request.path, filters, search, in_month
        self.view = {
            name: values for name, values in request.GET.lists() if not is_filter(name) and name not in _PAGING
        }
        self.removable = dict(filters.query)
        if in_month and "month" in self.removable:
            self.view["month"] = self.removable.pop("month")

    def url(self, query: Query) -> str:
        """This page's first rows, under other filters."""
        whole = QueryDict(mutable=True)
        for name, values in (self.view | query).items():
            whole.setlist(name, values)
        return f"{self.path}?{whole.urlencode(safe=':')}".removesuffix("?")

    @property
    def can_clear(self) -> bool:
        """A tab such as "30 days" is no filter to clear."""
        return any(name != "days" or not self._shows_elsewhere(name) for name in self.removable)

    @property
    def url_of_everything(self) -> str:
        return self.url({})

    @property
    def hidden(self) -> Iterator[HiddenField]:
        for name, values in (self.view | self.removable).items():
            if name not in _IN_CONTROLS and not (name == "q" and self.search):
                is_period = name in PERIOD and name in self.removable
                for value in values:
                    yield HiddenField(name, value, is_period, narrows=is_filter(name) or name == "project")

    @property
    def chips(self) -> Iterator[Chip]:
        for name, values in self.removable.items():
            if name == "pick":
                yield Chip(_LABELS[name], str(len(values)), self.url(self.removable | {name: []}))
            elif not self._shows_elsewhere(name):
                for value in values:
                    others = [other for other in values if other != value]
                    label = _LABELS.get(name) or name.removeprefix("tag:")
                    yield Chip(label, self._worded(name, value), self.url(self.removable | {name: others}))

    @property
    def tabs(self) -> list[Tab]:
        others = self.filters.query_without_period
        tabs = [
            Tab(label, self.url(others | {"days": [str(days)]}), days == self._tab) for days, label in _TABS.items()
        ]
        if not self.filters.default_days:
            tabs.append(Tab(_("All time"), self.url(others), self.filters.query == others))
        return tabs

    @property
    def since(self) -> TimeControl:
        return self._time_control("since")

    @property
    def until(self) -> TimeControl:
        return self._time_control("until")

    @property
    def errors(self) -> list[tuple[Text, str]]:
        return [(_LABELS.get(name, name), str(errors[0])) for name, errors in self.filters.errors.items()]

    def unread(self, others: Iterable[str]) -> list[UnreadParameter]:
        """Parameters that the page does not apply, such as a misspelt filter. It reads `others` besides its filters."""
        known = [*self.filters.fields, *_ON_EVERY_PAGE, *others]
        names = [name for name, values in self.view.items() if name not in known and any(values)]
        found = []
        for name in names[:_MOST_UNREAD_NAMED]:
            meant = next(iter(get_close_matches(name.lower(), known, n=1, cutoff=0.7)), "")
            query: Query = self.removable | {name: []}
            if meant:
                query[meant] = self.view[name]
            found.append(UnreadParameter(name, meant, self.url(query)))
        return found

    @property
    def _tab(self) -> int | None:
        """The number of days, if they are the whole period."""
        given = self.filters.query.keys() & PERIOD
        if not given:
            return self.filters.default_days
        return self._cleaned("days") if given == {"days"} else None

    def _shows_elsewhere(self, name: str) -> bool:
        return (name == "q" and self.search) or (name == "days" and self._tab in _TABS and not self.in_month)

    def _cleaned(self, name: str) -> int | None:
        self.filters.is_valid()
        return self.filters.cleaned_data.get(name)

    def _worded(self, name: str, value: str) -> Text:
        if name == "days" and (days := self._cleaned(name)):
            return ngettext("last {count} day", "last {count} days", days).format(count=days)
        if name in ("since", "until") and self._time_control(name).type == "datetime-local":
            return self._time_control(name).value.replace("T", " ")
        if name in ("markup", "but_markup") and value.strip() and name not in self.filters.errors:
            percents = str(self._cleaned(name)).split(",")
            return listed(f"{int(percent):+}%".replace("-", "−") for percent in percents)
        if name == "without":
            return _LABELS.get(value, value)
        return dict(getattr(self.filters.fields.get(name), "choices", ())).get(value, value)

    def _time_control(self, name: str) -> TimeControl:
        """The simplest input that would send the same moment back."""
        written, moment = self.filters.data.get(name, ""), self._cleaned(name)
        if not moment:
            return TimeControl("text" if written else "date", written)
        text, time = time_text(moment, is_end=name == "until"), local(moment)
        if "T" not in text:
            return TimeControl("date", text)
        if time.second or time.microsecond or time.fold:
            return TimeControl("text", text)
        return TimeControl("datetime-local", f"{time:%Y-%m-%dT%H:%M}")


@register.simple_tag
def filter_bar(request: HttpRequest, filters: Filters, search: bool = False, in_month: bool = False) -> Bar:
    return Bar(request, filters, search, in_month)


@register.simple_tag
def unread_parameters(bar: Bar, others: Iterable[str]) -> list[UnreadParameter]:
    return bar.unread(others)


@register.filter
def tag_dimension(name: str) -> str:
    return f"tag:{name}"

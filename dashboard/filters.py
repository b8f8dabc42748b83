"""The filters, as they are written in a URL. Every page, the API and the exports read them here."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from rest_framework.request import Request

from dashboard import words
from dashboard.access import chosen_ids
from dashboard.filter_fields import LeastCountField, LeastMoneyField, TimeField, time_text
from dashboard.params import Checked, MonthField, SessionOrder, any_or_one_of, text_field
from dashboard.periods import DAY, Period, local
from dashboard.queries import ids, rollups
from dashboard.queries.aggregate import aggregate
from dashboard.queries.selection import Selection, spellings_among
from ingest.calls import flags
from ingest.calls.event import MAX_NAME
from pricing.names import provider_id
from pricing.times import HOUR_US

Query = dict[str, list[str]]  # filters, for the `link` tag

MAX_PICKED = 500
MAX_VALUES = 50
MAX_TAGS = 10
FLAGS = flags.BITS | {"cost_unknown": flags.COST_UNKNOWN}
PERIOD = ("days", "month", "since", "until")
# Filters that are named after their dimension. Several values of one are alternatives.
DIMENSIONS = ("provider", "model", "user", "session_id", "status", "verdict", "cause")
MINIMUMS = {
    "min_spend": "spend",
    "min_lost": "lost",
    "min_input": "input",
    "min_output": "output",
    "min_latency": "latency_ms",
}
_TIMES = ("hour", "day", "week", "month")  # the dimensions that narrow the period
_REPEATABLE = {*DIMENSIONS, "flag", "also_flag", "without"}
_FLAG_LABELS = {"cost_unknown": _("Unpriced or no usage")} | {name: flag.label for name, flag in words.FLAGS.items()}


class Filters(Checked):
    """With no period, they cover all time."""

    data: QueryDict
    default_days: int | None = None

    q = text_field("A request, response, upstream or session id.")
    days = forms.IntegerField(required=False, min_value=1, max_value=366, help_text="The last N days.")
    month = MonthField(required=False, help_text="YYYY-MM, in place of `days`.")
    since = TimeField(help_text="A day, or an RFC 3339 time.")
    until = TimeField(is_end=True, help_text="A day, which is included, or an RFC 3339 time, which is not.")
    provider = text_field("Who bills the call. May be repeated.")
    model = text_field("The model's exact name. May be repeated.")
    same_model = text_field("A model in any letter case, and with any date, region or provider prefix.")
    user = text_field("The user's exact name. May be repeated.")
    tag = text_field("NAME:VALUE, or NAME=VALUE. May be repeated. `tag:NAME=VALUE` takes any name.", 2 * MAX_NAME + 1)
    tag_name = text_field("For a tag whose name holds `:` or `=`. `tag` is then the value alone.")
    without = text_field(
        "A dimension, such as `user` or `tag:NAME`: only requests that have none. May be repeated.", MAX_NAME + 4
    )
    session_id = text_field("The session's exact id. May be repeated.")
    status = any_or_one_of(words.STATUSES, "How the call ended.")
    flag = any_or_one_of(_FLAG_LABELS, "`cost_unknown` is `unpriced` or `no_usage`.")
    also_flag = any_or_one_of(_FLAG_LABELS, "A flag that they must have too. If it is repeated, they must have all.")
    verdict = any_or_one_of(
        {name: verdict.label for name, verdict in words.VERDICTS.items()}, "The prompt cache verdict."
    )
    cause = any_or_one_of(words.CAUSES, "How the billed cost compares with the computed one.")
    markup = forms.IntegerField(
        required=False, min_value=-9999, max_value=9999, help_text="Billed this many percent over cost."
    )
    but_markup = forms.RegexField(
        r"^-?[0-9]{1,4}(,-?[0-9]{1,4}){0,19}\Z", required=False, help_text="Leaves out these markups, as in `5,15`."
    )
    streamed = any_or_one_of({"true": _("Yes"), "false": _("No")}, "Whether the response was streamed.")
    min_spend = LeastMoneyField(help_text="Requests that cost at least this, in USD.")
    min_lost = LeastMoneyField(help_text="Requests that lost at least this to a cache miss, in USD.")
    min_input = LeastCountField(help_text="Requests with at least this many input tokens.")
    min_output = LeastCountField(help_text="Requests with at least this many output tokens.")
    min_latency = LeastCountField(help_text="Requests that took at least this many milliseconds.")
    pick = forms.Field(required=False, widget=forms.MultipleHiddenInput, help_text="Rows ticked in Logs.")

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        self._dimensions: dict[str, str] = {}  # what `selection` took each filter's name to mean

    @cached_property
    def query(self) -> Query:
        """The filters in force, each tag under its own `tag:NAME`, so that a link can replace one and keep the rest."""
        given = {name: [value for value in values if value] for name, values in self.data.lists() if is_filter(name)}
        if given.get("month"):  # which is in place of them
            given.pop("days", None)
        tag_name = given.pop("tag_name", [""])[-1:]
        for tag in given.pop("tag", []):
            parts = [*tag_name, tag] if any(tag_name) else re.split("[:=]", tag, maxsplit=1)
            if len(parts) == 1:
                given.setdefault("tag", []).append(tag)  # for `clean` to refuse
            elif parts[1]:
                given.setdefault(f"tag:{parts[0]}", []).append(parts[1])
            else:
                given.setdefault("without", []).append(f"tag:{parts[0]}")
        for name in given.keys() & {"tag", "without"}:
            given[name] = [value for value in given[name] if value.strip()]
        return {name: list(dict.fromkeys(values)) for name, values in given.items() if values}

    @property
    def query_without_period(self) -> Query:
        return {name: values for name, values in self.query.items() if name not in PERIOD}

    def clean_pick(self) -> tuple[int, ...]:
        picked = self.query.get("pick", [])
        if len(picked) > MAX_PICKED or not all(re.fullmatch("[0-9]{1,18}", pk) for pk in picked):
            raise forms.ValidationError(_("Tick up to {count} rows.").format(count=MAX_PICKED))
        return tuple(map(int, picked))

    def clean(self) -> None:
        for name, values in self.query.items():
            field = "tag" if name.startswith("tag:") else name
            if field != "pick" and field not in self.errors:
                try:
                    self._check(name, values)
                except forms.ValidationError as error:
                    self.add_error(field, error)
        if sum(name.startswith("tag:") for name in {*self.query, *self.query.get("without", ())}) > MAX_TAGS:
            self.add_error("tag", _("Filter by up to {count} tags.").format(count=MAX_TAGS))

    def _check(self, name: str, values: list[str]) -> None:
        """A field sees only its last value, so every value is checked here."""
        if name == "tag":
            raise forms.ValidationError(_("Write a tag as NAME:VALUE."))
        if len(values) > MAX_VALUES:
            raise forms.ValidationError(_("Give up to {count} values.").format(count=MAX_VALUES))
        for value in values:
            if name.startswith("tag:"):
                self.fields["tag"].clean(f"{name.removeprefix('tag:')}:{value}")
            elif name not in _REPEATABLE and self.data.getlist(name)[-1] != value:
                raise forms.ValidationError(_("Give it only once."))
            else:
                self.fields[name].clean(value)
            if name == "without" and not (value.strip() in DIMENSIONS or value.lstrip().startswith("tag:")):
                raise forms.ValidationError(_("Choose one of {names} or tag:NAME.").format(names=", ".join(DIMENSIONS)))

    def bounds(self) -> tuple[int | None, int | None]:
        """The first microsecond that is selected, and the first that is not."""
        given = self.cleaned_data
        starts, ends = [given["since"]], [given["until"]]
        if given["month"] or given["days"]:
            days = given["month"] or Period.ending(timezone.localdate(), given["days"])
            starts.append(days.start)
            ends.append(days.end)
        return max(filter(None, starts), default=None), min(filter(None, ends), default=None)

    @property
    def is_reversed(self) -> bool:
        since, until = self.bounds()
        return bool(since and until and since >= until)

    def selection(self, projects: tuple[int, ...]) -> Selection:
        given = self.checked()
        chosen = Selection(
            projects,
            *self.bounds(),
            at_least={column: given[name] for name, column in MINIMUMS.items() if given[name]},
            but={"markup": tuple(map(int, given["but_markup"].split(",")))} if given["but_markup"] else {},
            flags=_flags_named(self.query.get("flag", [])),
            any_id=id_meant(projects, given["q"]),
        )
        if given["same_model"].strip():
            in_use = rollups.days(chosen).values_list("model", flat=True).distinct()
            chosen = chosen.where("model", *spellings_among(in_use, given["same_model"]))
        for dimension, values in self._values_by_dimension(projects).items():
            chosen = chosen.where(dimension, *values)
        for dimension in self.query.get("without", []):
            chosen = chosen.where(dimension_meant(projects, dimension), None)
        for name in self.query.get("also_flag", []):
            chosen = chosen.where("flags", *_every_set_of_flags_with(FLAGS[name]))
        if given["streamed"]:
            chosen = chosen.where("streamed", given["streamed"] == "true")
        if given["markup"] is not None:
            chosen = chosen.where("markup", given["markup"])
        if given["pick"]:
            chosen = chosen.where("id", *given["pick"])
        return chosen

    def _values_by_dimension(self, projects: tuple[int, ...]) -> dict[str, list[str | None]]:
        found: dict[str, list[str | None]] = {}
        for name, values in self.query.items():
            if name in DIMENSIONS or name.startswith("tag:"):
                dimension = self._dimensions[name] = dimension_meant(projects, name)
                for value in values:
                    meant = value_meant(projects, dimension, value)
                    if meant or name not in DIMENSIONS:  # `tag=env: ` is `tag=env:`, which means none
                        found.setdefault(dimension, []).append(meant or None)
        return found

    def narrowed(self, keys: Mapping[str, Any]) -> Query:
        """The filters for one group of these requests, from its key in each dimension, as `aggregate` gives it.

        A `project` is given by name. The period is always written out, so it means the same on every page.
        """
        since, until = self.bounds()
        for dimension in keys.keys() & _TIMES:
            start, end = span_of(dimension, keys[dimension])
            since, until = max(since or start, start), min(until or end, end)
        return _period_query(since, until) | self.narrowed_without_period(keys)

    def narrowed_without_period(self, keys: Mapping[str, Any]) -> Query:
        query = {
            name: values for name, values in self.query_without_period.items() if self._dimensions.get(name) not in keys
        }
        for dimension, key in keys.items():
            if dimension in _TIMES:
                continue
            if key is None or key == "":
                query["without"] = list(dict.fromkeys([*query.get("without", []), dimension]))
            else:
                query[dimension] = [str(key).lower() if isinstance(key, bool) else str(key)]
        return query


class PeriodFilters(Filters):
    """For figures that need a first and a last day. They cover the last 30 days unless the URL says otherwise."""

    default_days = 30

    def bounds(self) -> tuple[int, int]:
        since, until = super().bounds()
        if not until:
            today = timezone.localdate()
            until = Period.ending(max(today, local(since).date()) if since else today, 1).end
        return since or Period.ending(local(until - 1).date(), self.default_days).start, until

    def clean(self) -> None:
        super().clean()
        if not self.errors and self.is_reversed:
            self.add_error("until", _("The period ends before it begins."))

    def period(self) -> Period:
        """The days that it touches."""
        self.checked()
        since, until = self.bounds()
        return Period(local(since).date(), local(until - 1).date())


class SessionFilters(SessionOrder, Filters):
    pass


def is_filter(name: str) -> bool:
    return name.startswith("tag:") or name in Filters.base_fields


def selection_of(request: HttpRequest | Request) -> Selection:
    return Filters(request.GET).selection(chosen_ids(request))


def flagged(query: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The filters for those of a query's requests that have a flag. Another `flag` would be an alternative."""
    if query.get("flag", [name]) == [name]:
        return {**query, "flag": [name]}
    return {**query, "also_flag": [*query.get("also_flag", []), name]}


def _every_set_of_flags_with(bits: int) -> list[int]:
    return [combination for combination in range(2 ** len(flags.NAMES)) if combination & bits]


def _flags_named(names: list[str]) -> int:
    bits = 0
    for name in names:
        bits |= FLAGS[name]
    return bits


def id_meant(projects: tuple[int, ...], text: str) -> str:
    """Spaces around an id are a slip, unless some request or session has that very id."""
    if text != text.strip() and ids.is_known(projects, text):
        return text
    return text.strip()


def dimension_meant(projects: tuple[int, ...], name: str) -> str:
    """Spaces around a tag's name are a slip, unless some request has that very tag."""
    kind, colon, tag = name.lstrip().partition(":")
    if not colon:
        return name.strip()
    as_written, trimmed = f"{kind}:{tag}", f"{kind}:{tag.strip()}"
    if as_written == trimmed or _exists(Selection(projects, but={as_written: (None,)})):
        return as_written
    return trimmed


def value_meant(projects: tuple[int, ...], dimension: str, value: str) -> str:
    """Spaces around a value are a slip, unless some request has that very value."""
    if value != value.strip() and not _exists(Selection(projects).where(dimension, value)):
        value = value.strip()
    return provider_id(value) if value and dimension == "provider" else value


def _exists(selection: Selection) -> bool:
    return bool(aggregate(selection, figures=()).whole.figures["requests"])


def span_of(dimension: str, key: int | date) -> tuple[int, int]:
    """The bounds of an `hour`, `day`, `week` or `month`, from its key as `aggregate` gives it."""
    if isinstance(key, int):
        return key, key + HOUR_US
    days = {"day": Period(key, key), "week": Period(key, key + 6 * DAY), "month": Period.month(key)}[dimension]
    return days.start, days.end


def _period_query(since: int | None, until: int | None) -> Query:
    query = {}
    if since:
        month = Period.month(local(since).date())
        if (since, until) == (month.start, month.end):
            return {"month": [month.query["month"]]}
        query["since"] = [time_text(since)]
    if until:
        query["until"] = [time_text(until, is_end=True)]
    return query

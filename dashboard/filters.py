"""The Logs filters, as they stand in a URL. Pages, the API and exports all read them here."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.request import Request

from dashboard import words
from dashboard.access import chosen_ids
from dashboard.periods import DAY, Period, midnight
from dashboard.queries import months
from dashboard.queries.requests import Cursor
from dashboard.queries.selection import Selection
from dashboard.queries.sessions import ORDERS
from ingest.event import MAX_NAME, STATUSES
from ingest.ledger import flags
from ingest.times import parse_time
from pricing.names import provider_id

MAX_PICKED = 500
FLAGS = flags.BITS | {"cost_unknown": flags.COST_UNKNOWN}


def _text(help_text: str, length: int = MAX_NAME) -> forms.CharField:
    return forms.CharField(required=False, max_length=length, strip=False, help_text=help_text)


def one_of(options: dict[str, str], help_text: str) -> forms.ChoiceField:
    wrong = {"invalid_choice": f"Choose one of {', '.join(filter(None, options))}."}
    return forms.ChoiceField(required=False, choices=options, help_text=help_text, error_messages=wrong)


def _choice(options: dict[str, str], help_text: str) -> forms.ChoiceField:
    return one_of({"": "Any", **options}, help_text)


class Checked(forms.Form):
    def checked(self) -> dict[str, Any]:
        """The cleaned values. A wrong one answers 400, naming its field."""
        if not self.is_valid():
            raise BadRequest(" ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items()))
        return self.cleaned_data


class MonthField(forms.CharField):
    def clean(self, value: Any) -> Period | None:
        try:
            return Period.month_named(name) if (name := super().clean(value)) else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class CursorField(forms.RegexField):
    def __init__(self) -> None:
        super().__init__(r"^[0-9]{1,18}\.[0-9]{1,18}\Z", required=False, help_text="The page to read, from `next`.")

    def clean(self, value: Any) -> Cursor | None:
        return Cursor(*map(int, text.split("."))) if (text := super().clean(value)) else None


class Filters(Checked):
    q = _text("A request, response, upstream or session id.")
    month = MonthField(required=False, help_text="YYYY-MM.")
    since = _text("A day, or an RFC 3339 time.")
    until = _text("A day, which is included, or an RFC 3339 time, which is not.")
    provider = _text("Who bills the call.")
    model = _text("The model's exact name.")
    user = _text("The user's exact name.")
    tag = _text("NAME:VALUE, or NAME=VALUE. May be repeated.", 2 * MAX_NAME + 1)
    tag_name = _text("For a tag whose name holds `:` or `=`. `tag` is then the value alone.")
    without = _text("`user`, `model` or `tag:NAME`: only requests that have none.", MAX_NAME + 4)
    session_id = _text("The session's exact id.")
    status = _choice({status: status.capitalize() for status in STATUSES}, "How the call ended.")
    flag = _choice(
        {"cost_unknown": "Unpriced or no usage"} | {name: flag.label for name, flag in words.FLAGS.items()},
        "`cost_unknown` is `unpriced` or `no_usage`.",
    )
    verdict = _choice({name: verdict.label for name, verdict in words.VERDICTS.items()}, "The prompt cache verdict.")
    cause = _choice(words.CAUSES, "How the billed cost compares with the computed one.")
    markup = forms.IntegerField(required=False, help_text="Billed this many percent over cost. Needs `provider`.")
    but_markup = forms.RegexField(
        r"^-?[0-9]{1,4}(,-?[0-9]{1,4}){0,19}\Z", required=False, help_text="Leaves out these markups, as in `5,15`."
    )
    streamed = _choice({"true": "Yes", "false": "No"}, "Whether the response was streamed.")
    pick = forms.Field(required=False, widget=forms.MultipleHiddenInput, help_text="Rows ticked in Logs.")
    before = CursorField()

    def clean_since(self) -> int | None:
        return _bound(self.cleaned_data["since"], days_on=0)

    def clean_until(self) -> int | None:
        return _bound(self.cleaned_data["until"], days_on=1)

    def clean_without(self) -> str:
        if (name := self.cleaned_data["without"]) in ("", "user", "model") or name.startswith("tag:"):
            return name
        raise forms.ValidationError("Write `user`, `model` or `tag:NAME`.")

    def clean_tag(self) -> list[tuple[str, str]]:
        tags = [tag for tag in self.data.getlist("tag") if tag]  # type: ignore[attr-defined]
        if name := self.data.get("tag_name"):
            tags = [(name, value) for value in tags]
        else:
            tags = [tuple(re.split("[:=]", tag, maxsplit=1)) for tag in tags]
        if len(tags) > 10 or any(len(tag) != 2 or "\0" in "".join(tag) for tag in tags):
            raise forms.ValidationError("Write each of up to 10 tags as NAME:VALUE.")
        return [(f"tag:{name}", value) for name, value in tags]

    def clean_pick(self) -> tuple[int, ...]:
        picked = self.cleaned_data["pick"] or ()
        if len(picked) > MAX_PICKED or not all(re.fullmatch("[0-9]{1,18}", pk) for pk in picked):
            raise forms.ValidationError(f"Tick up to {MAX_PICKED} rows.")
        return tuple(map(int, picked))

    def selection(self, projects: tuple[int, ...]) -> Selection:
        given = self.checked()
        since, until = given["since"], given["until"]
        if month := given["month"]:
            since, until = max(since or 0, month.start), min(until or 2**62, month.end)
        series = {name: given[name] for name in ("model", "status", "verdict", "cause") if given[name]}
        if given["provider"]:
            series["provider"] = provider_id(given["provider"])
        if given["without"] == "model":
            series["model"] = ""
        if given["streamed"]:
            series["streamed"] = given["streamed"] == "true"
        labels = [*given["tag"], *[("user", given["user"])] * bool(given["user"])]
        if given["without"] == "user":
            labels.append(("user", ""))
        markup = f"markup:{series.get('provider', '')}"
        if given["markup"] is not None:
            labels.append((markup, str(given["markup"])))
        return Selection(
            projects=projects,
            since=since,
            until=until,
            series=series,
            flags=FLAGS.get(given["flag"], 0),
            labels=tuple(labels),
            but_labels=tuple((markup, percent) for percent in given["but_markup"].split(",") if percent),
            without=given["without"] if given["without"].startswith("tag:") else "",
            session_id=given["session_id"],
            any_id=given["q"].strip(),
            pks=given["pick"],
        )


def selection_of(request: HttpRequest | Request) -> Selection:
    return Filters(request.GET).selection(chosen_ids(request))


def tag_query(name: str, value: str) -> dict[str, str]:
    return {"tag_name": name, "tag": value} if re.search("[:=]", name) or not name else {"tag": f"{name}:{value}"}


def _bound(text: str, days_on: int) -> int | None:
    if not text:
        return None
    with suppress(ValueError):
        if 1971 <= (day := date.fromisoformat(text)).year <= 2999:
            return midnight(day + DAY * days_on)
    # In a URL, the `+` of an offset arrives as a space.
    if found := parse_time(re.sub(r"(?<=:\d\d) (?=\d\d:\d\d$)", "+", text)):
        return found
    raise forms.ValidationError("Write a day as YYYY-MM-DD, or a time in RFC 3339.")


class PeriodForm(Checked):
    days = forms.IntegerField(required=False, min_value=1, max_value=366, help_text="The last N days; 30 by default.")
    month = MonthField(required=False, help_text="YYYY-MM, in place of `days`.")

    def period(self) -> Period:
        given = self.checked()
        return given["month"] or Period.ending(timezone.localdate(), given["days"] or 30)


class SessionOrder(Checked):
    sort = _choice({name: name for name in ORDERS}, "`recent` by default. `hit_rate` puts the lowest first.")
    after = forms.RegexField(
        r"^[0-9]{1,18}(\.[0-9]+)?(e-[0-9]+)?_[0-9]{1,18}\Z", required=False, help_text="From `next`."
    )

    def clean_sort(self) -> str:
        return self.cleaned_data["sort"] or "recent"

    def clean_after(self) -> tuple[float, int] | None:
        value, _, pk = self.cleaned_data["after"].partition("_")
        return (int(value) if value.isdecimal() else float(value), int(pk)) if pk else None


class Grouping(Checked):
    group_by = _text("`project`, `provider`, `model` (the default), `user`, `day` or `tag:NAME`.", MAX_NAME + 4)

    def clean_group_by(self) -> str:
        if (name := self.cleaned_data["group_by"] or "model") in months.GROUPINGS or name.startswith("tag:"):
            return name
        raise forms.ValidationError(f"Choose one of {', '.join(months.GROUPINGS)} or tag:NAME.")


def month_in_path(month: str) -> Period:
    try:
        return Period.month_named(month)
    except ValueError as error:
        raise BadRequest(f"month: {error}") from None


def statement_of(request: HttpRequest | Request, month: str) -> months.Statement:
    period = month_in_path(month)
    return months.statement(chosen_ids(request), period, Grouping(request.GET).checked()["group_by"])

"""The Logs filters, as they are written in a URL. Pages, the API and exports all read them here."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from rest_framework.request import Request

from dashboard import words
from dashboard.access import chosen_ids
from dashboard.params import Checked, MonthField, any_or_one_of, text_field
from dashboard.periods import DAY, midnight
from dashboard.queries import rollups
from dashboard.queries.requests import Cursor
from dashboard.queries.selection import Selection, spellings_among
from ingest.calls import flags
from ingest.calls.event import MAX_NAME, STATUSES
from ingest.times import parse_time
from pricing.names import provider_id

MAX_PICKED = 500
FLAGS = flags.BITS | {"cost_unknown": flags.COST_UNKNOWN}


class CursorField(forms.RegexField):
    def __init__(self) -> None:
        super().__init__(r"^[0-9]{1,18}\.[0-9]{1,18}\Z", required=False, help_text="The page to read, from `next`.")

    def clean(self, value: Any) -> Cursor | None:
        text = super().clean(value)
        if not text:
            return None
        return Cursor(*map(int, text.split(".")))


class Filters(Checked):
    q = text_field("A request, response, upstream or session id.")
    month = MonthField(required=False, help_text="YYYY-MM.")
    since = text_field("A day, or an RFC 3339 time.")
    until = text_field("A day, which is included, or an RFC 3339 time, which is not.")
    provider = text_field("Who bills the call.")
    model = text_field("The model's exact name.")
    same_model = text_field("A model in any letter case, and with any date, region or provider prefix.")
    user = text_field("The user's exact name.")
    tag = text_field("NAME:VALUE, or NAME=VALUE. May be repeated.", 2 * MAX_NAME + 1)
    tag_name = text_field("For a tag whose name holds `:` or `=`. `tag` is then the value alone.")
    without = text_field("`user`, `model` or `tag:NAME`: only requests that have none.", MAX_NAME + 4)
    session_id = text_field("The session's exact id.")
    status = any_or_one_of({status: status.capitalize() for status in STATUSES}, "How the call ended.")
    flag = any_or_one_of(
        {"cost_unknown": _("Unpriced or no usage")} | {name: flag.label for name, flag in words.FLAGS.items()},
        "`cost_unknown` is `unpriced` or `no_usage`.",
    )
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
    pick = forms.Field(required=False, widget=forms.MultipleHiddenInput, help_text="Rows ticked in Logs.")
    before = CursorField()

    def clean_since(self) -> int | None:
        return _bound(self.cleaned_data["since"], whole_day=False)

    def clean_until(self) -> int | None:
        return _bound(self.cleaned_data["until"], whole_day=True)

    def clean_without(self) -> str:
        name = self.cleaned_data["without"]
        if name in ("", "user", "model") or name.startswith("tag:"):
            return name
        raise forms.ValidationError(_("Write `user`, `model` or `tag:NAME`."))

    def clean_tag(self) -> list[tuple[str, str]]:
        tags = [tag for tag in self.data.getlist("tag") if tag]  # type: ignore[attr-defined]
        if name := self.data.get("tag_name"):
            tags = [(name, value) for value in tags]
        else:
            tags = [tuple(re.split("[:=]", tag, maxsplit=1)) for tag in tags]
        if len(tags) > 10 or any(len(tag) != 2 or "\0" in "".join(tag) for tag in tags):
            raise forms.ValidationError(_("Write each of up to 10 tags as NAME:VALUE."))
        return [(f"tag:{name}", value) for name, value in tags]

    def clean_pick(self) -> tuple[int, ...]:
        picked = self.cleaned_data["pick"] or ()
        if len(picked) > MAX_PICKED or not all(re.fullmatch("[0-9]{1,18}", pk) for pk in picked):
            raise forms.ValidationError(_("Tick up to {count} rows.").format(count=MAX_PICKED))
        return tuple(map(int, picked))

    def selection(self, projects: tuple[int, ...]) -> Selection:
        given = self.checked()
        since, until = given["since"], given["until"]
        if month := given["month"]:
            since, until = max(since or 0, month.start), min(until or 2**62, month.end)
        chosen = Selection(projects, since, until, flags=FLAGS.get(given["flag"], 0), any_id=given["q"].strip())
        if given["same_model"]:
            in_use = rollups.days(chosen).values_list("model", flat=True).distinct()
            chosen = chosen.where("model", *spellings_among(in_use, given["same_model"]))
        for name in ("model", "status", "verdict", "cause", "user", "session_id"):
            if value := given[name]:
                chosen = chosen.where(name, *(value if isinstance(value, list) else [value]))
        if given["provider"]:
            chosen = chosen.where("provider", provider_id(given["provider"]))
        if given["streamed"]:
            chosen = chosen.where("streamed", given["streamed"] == "true")
        for dimension, value in given["tag"]:
            chosen = chosen.where(dimension, value or None)
        if given["without"]:
            chosen = chosen.where(given["without"], None)
        if given["markup"] is not None:
            chosen = chosen.where("markup", given["markup"])
        if given["but_markup"]:
            chosen = replace(chosen, but={"markup": tuple(map(int, given["but_markup"].split(",")))})
        if given["pick"]:
            chosen = chosen.where("id", *given["pick"])
        return chosen


def selection_of(request: HttpRequest | Request) -> Selection:
    return Filters(request.GET).selection(chosen_ids(request))


def _bound(text: str, *, whole_day: bool) -> int | None:
    """Microseconds, from a day or a time. A day means its start, or with `whole_day` its end."""
    if not text:
        return None
    with suppress(ValueError):
        day = date.fromisoformat(text)
        if 1971 <= day.year <= 2999:
            return midnight(day + DAY if whole_day else day)
    # In a URL, the `+` of an offset arrives as a space.
    if found := parse_time(re.sub(r"(?<=:\d\d) (?=\d\d:\d\d$)", "+", text)):
        return found
    raise forms.ValidationError(_("Write a day as YYYY-MM-DD, or a time in RFC 3339."))

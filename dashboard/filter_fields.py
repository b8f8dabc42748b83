"""The form fields of the filters that are more than plain text."""

import re
from contextlib import suppress
from datetime import date, datetime
from decimal import ROUND_CEILING
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.periods import DAY, local, midnight
from ingest.times import parse_time
from pricing.money import MAX_REQUEST_USD, TICKS_PER_USD


class TimeField(forms.CharField):
    """Microseconds, from a day or a time. A day means its start, or with `is_end` its end."""

    def __init__(self, *, is_end: bool = False, **options: Any) -> None:
        super().__init__(required=False, max_length=50, **options)
        self.is_end = is_end

    def clean(self, value: Any) -> int | None:
        text = super().clean(value)
        if not text:
            return None
        with suppress(ValueError):
            day = date.fromisoformat(text)
            if 1971 <= day.year <= 2999:
                return midnight(day + DAY if self.is_end else day)
        if found := parse_time(_with_zone(text)):
            return found
        raise forms.ValidationError(_("Write a day as YYYY-MM-DD, or a time in RFC 3339."))


def _with_zone(text: str) -> str:
    """A time with no offset is in the server's zone, as pages show it."""
    text = re.sub(r"(:\d\d(?:\.\d+)?) (?=\d\d:\d\d$)", r"\1+", text)  # in a URL, a `+` arrives as a space
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        if ":" in text and not time.tzinfo:
            return time.replace(tzinfo=timezone.get_default_timezone()).isoformat()
    return text


def time_text(timestamp: int, *, is_end: bool = False) -> str:
    """What `TimeField` reads as that moment: a day if it can be."""
    time = local(timestamp)
    if timestamp != midnight(time.date()):
        return time.isoformat()
    return (time.date() - DAY if is_end else time.date()).isoformat()


class LeastMoneyField(forms.DecimalField):
    """Ticks, from USD."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, min_value=0, max_value=MAX_REQUEST_USD, **options)

    def clean(self, value: Any) -> int | None:
        usd = super().clean(value.strip().removeprefix("$") if value else value)
        return None if usd is None else int((usd * TICKS_PER_USD).to_integral_value(ROUND_CEILING))


class LeastCountField(forms.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, min_value=0, max_value=10**15, **options)

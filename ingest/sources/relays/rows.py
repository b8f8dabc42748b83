"""What the readers of the three kinds of log share."""

import re
from decimal import Decimal
from enum import StrEnum
from hashlib import sha256
from typing import Annotated, Any, NamedTuple, TypeVar

from django.utils.translation import gettext as _
from msgspec import Meta, ValidationError, convert

from ingest.calls.event import EventError
from ingest.calls.relay_row import RelayRow

Count = Annotated[int, Meta(ge=0, le=10**12)]
Fields = TypeVar("Fields")
_LARGEST_NUMBER = 10**12


class Special(StrEnum):
    """A row that is not a plain call, charged by its tokens from a wallet. The values are those of a tag."""

    PER_CALL = "per_call"
    TIERED = "tiered"
    SUBSCRIPTION = "subscription"
    PENALTY = "penalty"
    REFUND = "refund"
    ERROR = "error"
    TOP_UP = "top_up"
    NOTICE = "notice"  # a sign-in, a change by an admin, or a test of a channel


class Call(NamedTuple):
    """A row that is a call, or the refund of one."""

    row: RelayRow
    duration_ms: int | None
    streamed: bool
    specials: list[Special]
    failed: bool = False
    service_tier: str = ""


def read_fields(fields: dict[str, Any], kind: type[Fields]) -> Fields:
    """A null is a field that was left out. The error names the field, and never repeats its value."""
    try:
        found = convert({name: value for name, value in fields.items() if value is not None}, kind, strict=False)
    except ValidationError as error:
        raise EventError(_problem(error)) from None
    for name in getattr(kind, "__struct_fields__", ()):
        if isinstance(value := getattr(found, name), Decimal):
            check_number(value, name)
    return found


def _problem(error: ValidationError) -> str:
    """msgspec's messages are in English, so only the field's name is taken from them."""
    if missing := re.search("missing required field `(.+?)`", str(error)):
        return _("{field}: it is missing").format(field=missing[1])
    cause, _at, path = str(error).partition(" - at ")
    field = re.sub("[`$.]", "", path)
    if re.search("`(int|float)` [<>]", cause):
        return _("{field}: the number is out of range").format(field=field)
    return _("{field}: the value cannot be read").format(field=field)


def check_number(number: Decimal, name: str) -> Decimal:
    if not number.is_finite() or number.copy_abs() > _LARGEST_NUMBER or (number and number.adjusted() < -30):
        raise EventError(_("{field}: the number is out of range").format(field=name))
    return number


def name_hash(name: str) -> str:
    """Tells the rows of one API key or group from another's, without keeping what it is called."""
    return sha256(name.encode(errors="replace")).hexdigest()[:8] if name else ""

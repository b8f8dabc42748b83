"""Events as JSON: one object, an array, or one to a line."""

import re
from codecs import BOM_UTF8
from functools import cache
from io import BytesIO
from itertools import islice
from typing import Any

from msgspec import UNSET, DecodeError, Raw, ValidationError, defstruct, json, structs

from ingest.calls.event import MAX_EVENTS, Event, EventError
from ingest.formats.loose_json import mend

_event = json.Decoder(Event)
_array = json.Decoder(list[Raw])
looks_like_lines = re.compile(rb"\s*\{[^\n]*\}\r?\n\s*\{").match


class Unreadable(ValueError):
    """The body as a whole is not what its content type says."""


class TooLarge(ValueError):
    """The body is past a stated limit."""


def split(body: bytes, *, lines: bool = False) -> list[Raw] | list[bytes]:
    """The JSON text of each item, so that a bad one spoils no other."""
    body = as_strict_json(body)
    items = _lines(body) if lines else _items(body)
    if len(items) > MAX_EVENTS:
        raise TooLarge(f"A request holds at most {MAX_EVENTS:,} events.")
    return items


def as_strict_json(text: bytes) -> bytes:
    return mend(text.removeprefix(BOM_UTF8))


def _lines(body: bytes) -> list[bytes]:
    """Stops just past the limit."""
    return list(islice(filter(bytes.strip, BytesIO(body)), MAX_EVENTS + 1))


def _items(body: bytes) -> list[Raw]:
    try:
        if not re.match(rb"\s*\[", body):
            return [json.decode(body, type=Raw)]
        if len(body) < 1_000_000:
            return _array.decode(body)
        return [item for item in structs.astuple(_bounded_array().decode(body)) if item is not UNSET]
    except RecursionError:
        raise Unreadable("The JSON is nested too deeply.") from None
    except DecodeError as error:
        hint = " Send lines of JSON as application/x-ndjson." if looks_like_lines(body) else ""
        raise Unreadable(f"The body is not JSON: {error}.{hint}") from None


@cache
def _bounded_array() -> json.Decoder[Any]:
    """Skips what follows the limit, where a list would first hold millions of tiny items."""
    return json.Decoder(defstruct("Items", [(f"_{n}", Raw, UNSET) for n in range(MAX_EVENTS + 1)], array_like=True))


def decode(text: Raw | bytes) -> Event:
    try:
        return _event.decode(text)
    except ValidationError as error:
        cause, _, path = str(error).partition(" - at ")
        field = re.search(r"\$\.(\w+)", path)
        raise EventError(f"{field[1] if field else 'event'}: {cause}") from None
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = str(error) if isinstance(error, DecodeError) else "it is not UTF-8, or is nested too deeply"
        raise EventError(f"event: not JSON: {cause}") from None

"""Picks a few typed fields out of another program's JSON."""

from typing import TypeVar

from msgspec import DecodeError, Raw, ValidationError, json

from ingest.calls.event import EventError
from ingest.sources.json_events import split

Fields = TypeVar("Fields")


def parse(text: bytes | Raw, kind: type[Fields]) -> Fields:
    try:
        return json.decode(text, type=kind)
    except ValidationError as error:
        raise EventError(str(error)) from None
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        text = bytes(text).replace(b"\n", b" ")
        if len(mended := split(text, lines=True)) == 1 and mended[0] != text:  # it had half a surrogate pair
            return parse(mended[0], kind)
        cause = error if isinstance(error, DecodeError) else "it is not UTF-8, or is nested too deeply"
        raise EventError(f"not JSON: {cause}") from None

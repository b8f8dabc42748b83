"""Picks a few typed fields out of another program's JSON."""

from typing import TypeVar

from msgspec import DecodeError, Raw, ValidationError, json

from ingest.calls.event import EventError
from ingest.sources.json_events import as_strict_json

Fields = TypeVar("Fields")


def parse(text: bytes | Raw, kind: type[Fields]) -> Fields:
    try:
        return json.decode(text, type=kind)
    except ValidationError as error:
        raise EventError(str(error)) from None
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        mended = as_strict_json(bytes(text))
        if mended != bytes(text):
            return parse(mended, kind)
        cause = error if isinstance(error, DecodeError) else "it is not UTF-8, or is nested too deeply"
        raise EventError(f"not JSON: {cause}") from None

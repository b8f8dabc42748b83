"""Picks a few typed fields out of another program's JSON."""

from codecs import BOM_UTF8
from typing import TypeVar

from msgspec import DecodeError, Raw, ValidationError, json

from ingest.calls.event import EventError
from ingest.formats.loose_json import mend

Fields = TypeVar("Fields")


def parse(text: bytes | Raw, kind: type[Fields]) -> Fields:
    try:
        return json.decode(text, type=kind)
    except ValidationError as error:
        raise EventError(str(error)) from None
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        mended = mend(bytes(text).removeprefix(BOM_UTF8))
        if mended != bytes(text):
            return parse(mended, kind)
        cause = error if isinstance(error, DecodeError) else "it is not UTF-8, or is nested too deeply"
        raise EventError(f"not JSON: {cause}") from None

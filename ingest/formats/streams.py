"""Streams: their chunks, and how later usage replaces earlier usage."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from msgspec import DecodeError, json

from ingest.calls.event import EventError
from ingest.formats import loose_json

_INPUT_SIDE = ("input", "prompt", "cache")
_FIELDS = ("data:", "event:", "id:", "retry:")
_DATA_LINES = re.compile(r"^(?:(?:data:|\{).*\n?)++", re.M)


def chunks(stream: list[Any] | str) -> Iterator[Any]:
    """The decoded chunks of a stream: a list of chunks, or server-sent events or JSON as text, whole or in pieces.

    `'data: {"id": "a"}\\n\\ndata: [DONE]'` gives the one chunk `{"id": "a"}`.
    """
    pieces = []
    for chunk in [stream] if isinstance(stream, str) else stream:
        match chunk:
            case str(text):
                pieces.append(_with_line_breaks(text))
            case {"chunk": {"bytes": str(encoded)}} | {"bytes": str(encoded)}:  # Bedrock's InvokeModel
                yield from _decode(_without_base64(encoded))
            case {"data": str(data)}:  # an event that a library has already split
                yield from _decode(data) or [chunk]
            case _:
                yield chunk
    if pieces:
        yield from _parse("".join(pieces).lstrip("\ufeff \t\r\n"))


def _without_base64(text: str) -> str | bytes:
    """Bedrock sends each chunk in base64, which some loggers have already decoded."""
    if text.lstrip().startswith("{"):
        return text
    try:
        return base64.b64decode(text)
    except ValueError:
        return text


def _with_line_breaks(text: str) -> str:
    """Puts back the line breaks that `iter_lines()` strips. A piece that was cut in mid-line is left as it is."""
    if text.endswith("}") and _decode(text.removeprefix("data:")):
        return f"\n{text}\n"
    if not text or text.startswith(_FIELDS):
        return f"\n{text}"
    return text


def _parse(text: str) -> Iterator[Any]:
    match _decode(text):
        case [list(listed)]:  # Gemini's stream without alt=sse
            yield from listed
        case [response]:
            yield response
        case _:
            yield from _server_sent_events(text)


def _server_sent_events(text: str) -> Iterator[Any]:
    for block in _DATA_LINES.finditer(text.replace("\r\n", "\n").replace("\r", "\n")):
        lines = [line.removeprefix("data:") for line in block[0].split("\n") if line]
        if event := _decode("".join(lines)):  # one event's data may span lines
            yield from event
        else:  # some servers leave no blank line between events
            for line in lines:
                yield from _decode(line)


def _decode(data: str | bytes) -> list[Any]:
    """A list of the one JSON value, or an empty list for `[DONE]` and for the half chunk that ends a broken stream."""
    if isinstance(data, str):
        data = data.encode(errors="replace")
    if loose_json.has_too_many_containers(data):
        raise EventError(f"stream: holds over {loose_json.MAX_CONTAINERS:,} JSON objects and arrays")
    try:
        return [json.decode(loose_json.mend(data))]
    except (DecodeError, UnicodeDecodeError, RecursionError):
        return []


def overlay(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Updates a stream's usage so far with a later chunk's. Counts are running totals, so they replace, not add.

    `{"input_tokens": 7, "output_tokens": 1}` and then `{"output_tokens": 30}` give 7 and 30. A null replaces nothing.
    """
    if not earlier:
        return later
    # Relays pad the last chunk with zeros. A zero is believed only if the chunk gives some input count again.
    restates_input = any(isinstance(count, int) and count and _is_input(key) for key, count in later.items())
    if restates_input and later.get("cache_creation_input_tokens") == 0:
        earlier.pop("cache_creation", None)
    _replace(earlier, later, restates_input)
    return earlier


def _replace(earlier: dict[str, Any], later: dict[str, Any], with_zeros: bool) -> None:
    for key, value in later.items():
        if isinstance(value, dict) and isinstance(earlier.get(key), dict):
            _replace(earlier[key], value, with_zeros)
        elif value or earlier.get(key) is None:
            earlier[key] = value
        elif value == 0 and with_zeros and _is_input(key):
            earlier[key] = 0


def _is_input(key: str) -> bool:
    return any(word in key.lower() for word in _INPUT_SIDE)

"""Streams: their chunks, and how later usage replaces earlier usage."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from msgspec import DecodeError, json

_INPUT_SIDE = ("input", "prompt", "cache")
_FIELDS = ("data:", "event:", "id:", "retry:")
_DATA_LINES = re.compile(r"^(?:(?:data:|\{).*\n?)++", re.M)


def chunks(stream: list[Any] | str) -> Iterator[Any]:
    """From a list of chunks, or from raw server-sent events or JSON, whole or in pieces."""
    pieces = []
    for chunk in [stream] if isinstance(stream, str) else stream:
        match chunk:
            case str(text):
                pieces.append(_delimited(text))
            case {"chunk": {"bytes": str(encoded)}} | {"bytes": str(encoded)}:  # Bedrock's InvokeModel
                try:
                    yield from _decode(base64.b64decode(encoded))
                except ValueError:
                    yield from _decode(encoded)
            case {"data": str(data)}:  # an event that a library has already split
                yield from _decode(data) or [chunk]
            case _:
                yield chunk
    if pieces:
        yield from _parse("".join(pieces).lstrip("\ufeff \t\r\n"))


def _delimited(text: str) -> str:
    """A piece is a line that has lost its line break, or whatever one read from the network gave."""
    if text.endswith("}") and _decode(text.removeprefix("data:")):
        return f"\n{text}\n"
    return f"\n{text}" if not text or text.startswith(_FIELDS) else text


def _parse(text: str) -> Iterator[Any]:
    if whole := _decode(text):  # a response, or Gemini's stream without alt=sse
        yield from whole[0] if isinstance(whole[0], list) else whole
        return
    for block in _DATA_LINES.finditer(text.replace("\r\n", "\n").replace("\r", "\n")):
        lines = [line.removeprefix("data:") for line in block[0].split("\n") if line]
        # One event's data may span lines, and some servers leave no blank line between events.
        yield from _decode("".join(lines)) or (chunk for line in lines for chunk in _decode(line))


def _decode(data: str | bytes) -> list[Any]:
    """Nothing for `[DONE]`, or for the half chunk that ends a broken stream."""
    try:
        return [json.decode(data)]
    except (DecodeError, UnicodeDecodeError, RecursionError):
        return []


def overlay(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Usage in a stream is a running snapshot: a later value replaces an earlier one, and a null does not."""
    if not earlier:
        return later
    # Relays pad a closing event with zeros. They count only where it restates the input.
    restates = any(isinstance(count, int) and count and _is_input(key) for key, count in later.items())
    if restates and later.get("cache_creation_input_tokens") == 0:
        earlier.pop("cache_creation", None)
    _replace(earlier, later, restates)
    return earlier


def _replace(earlier: dict[str, Any], later: dict[str, Any], with_zeros: bool) -> None:
    for key, value in later.items():
        if isinstance(value, dict) and isinstance(earlier.get(key), dict):
            _replace(earlier[key], value, with_zeros)
        elif value or earlier.get(key) is None or (value == 0 and with_zeros and _is_input(key)):
            earlier[key] = value


def _is_input(key: str) -> bool:
    return any(word in key.lower() for word in _INPUT_SIDE)

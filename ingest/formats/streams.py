"""Streams: their chunks, and how later usage replaces earlier usage."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from msgspec import DecodeError, json

_INPUT_SIDE = ("input", "prompt", "cache")


def chunks(stream: list[Any] | str) -> Iterator[Any]:
    """From a list of chunks, or from raw server-sent events or lines of JSON."""
    for chunk in [stream] if isinstance(stream, str) else stream:
        match chunk:
            case str(text):
                yield from _parse(text)
            case {"chunk": {"bytes": str(encoded)}} | {"bytes": str(encoded)}:  # Bedrock's InvokeModel
                try:
                    yield from _decode(base64.b64decode(encoded))
                except ValueError:
                    yield from _decode(encoded)
            case _:
                yield chunk


def _parse(text: str) -> Iterator[Any]:
    if text.lstrip().startswith("["):  # Gemini without alt=sse
        yield from (chunk for whole in _decode(text) for chunk in whole)
        return
    data: list[str] = []
    for line in re.split(r"\r\n|\r|\n", text):
        if line.startswith(("data:", "{")):
            line = line.removeprefix("data:").strip()
            if line.startswith("{") and (parsed := _decode(line)):
                data.clear()
                yield from parsed
            else:
                data.append(line)  # one event's data may span lines
        elif data:
            yield from _decode("".join(data))
            data.clear()
    yield from _decode("".join(data))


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

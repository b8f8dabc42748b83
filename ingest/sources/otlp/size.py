"""Counts a protobuf body's messages before it is parsed, since two bytes of it can take a hundred times that."""

from typing import Any

from ingest.formats.loose_json import MAX_CONTAINERS
from ingest.sources.json_events import TooLarge

_FIXED = {1: 8, 5: 4}  # bytes, by wire type


def check_size(body: bytes, descriptor: Any) -> None:
    """A malformed body is left for the parser to refuse."""
    if len(body) <= 2 * MAX_CONTAINERS:
        return
    at, count, within = 0, 0, [(descriptor.fields_by_number, len(body))]
    for _ in range(3 * MAX_CONTAINERS):
        if at >= len(body):
            return
        while at >= within[-1][1]:
            within.pop()
        tag, at = _varint(body, at)
        if tag & 7 == 2:
            size, at = _varint(body, at)
            if (field := within[-1][0].get(tag >> 3)) and field.message_type:
                within.append((field.message_type.fields_by_number, at + size))
                count += 1
            else:
                at += size
        else:
            at = _varint(body, at)[1] if tag & 7 == 0 else at + _FIXED.get(tag & 7, 0)
        if count > MAX_CONTAINERS:
            break
    raise TooLarge(f"A body holds at most {MAX_CONTAINERS:,} messages, with three times as many fields.")


def _varint(body: bytes, at: int) -> tuple[int, int]:
    value = 0
    for n, byte in enumerate(body[at : at + 10]):
        value |= (byte & 127) << 7 * n
        if byte < 128:
            return value, at + n + 1
    return value, len(body)

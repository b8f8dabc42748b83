"""Takes a file of JSON apart, however it is laid out, without holding it all."""

import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator
from functools import partial
from io import BufferedReader, TextIOWrapper
from itertools import chain
from typing import cast

from pydantic_core import from_json

from ingest.sources.json_events import Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

READING_ERRORS = (OSError, EOFError, zlib.error, zstd.ZstdError, UnicodeError, RecursionError, Unreadable)
MAX_ITEM = 2**25  # characters; a transcript's line may hold several images
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_CHUNK = 2**16
_DOCUMENT = re.compile(r'\s*(\[\s*([{\]]|$)|\{\s*\n\s*")').match  # an array, or an object set over several lines
_GAP = re.compile(r"[\s,\[\]]*")


def items(file: BufferedReader) -> Iterator[tuple[int, str]]:
    """The text of each item, with the line that it starts on."""
    if file.peek(2).startswith(_GZIP):
        file = cast(BufferedReader, gzip.GzipFile(fileobj=file))
    elif file.peek(4).startswith(_ZSTD):
        file = cast(BufferedReader, zstd.ZstdFile(file))
    text = TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="surrogateescape")
    head = text.read(_CHUNK)
    if _DOCUMENT(head):
        yield from _values(head, text)
    else:
        read_line = partial(text.readline, MAX_ITEM)
        lines = chain(re.findall(r".+\n?|\n", head + read_line()), iter(read_line, ""))
        yield from ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())


def is_packed(file: BufferedReader) -> bool:
    return file.peek(4).startswith((_GZIP, _ZSTD))


def is_unfinished(item: str) -> bool:
    """Whether it is a last line that is still being written: the start of some JSON, with no line break yet."""
    text = item.encode(errors="replace")
    return not item.endswith("\n") and _parses(text, partial=True) and not _parses(text, partial=False)


def _parses(text: bytes, *, partial: bool) -> bool:
    try:
        from_json(text, allow_partial=partial)
    except ValueError:
        return False
    return True


def _values(buffer: str, text: TextIOWrapper) -> Iterator[tuple[int, str]]:
    scan, line, start = json.JSONDecoder(parse_int=str).raw_decode, 1, 0
    while True:
        gap = cast(re.Match[str], _GAP.match(buffer, start))
        line, start = line + gap[0].count("\n"), gap.end()
        try:
            end = scan(buffer, start)[1]
        except json.JSONDecodeError as error:
            rest = buffer[start:]
            if len(rest) < MAX_ITEM and (more := text.read(max(len(rest), _CHUNK))):
                buffer, start = rest + more, 0
                continue
            if rest:
                line += buffer.count("\n", start, error.pos)
                raise Unreadable(f"line {line} is not JSON ({error.msg}), so the rest was not read") from None
            return
        yield line, buffer[start:end]
        line, start = line + buffer.count("\n", start, end), end

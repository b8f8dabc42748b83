"""Reads what is new in a log, and keeps of it what may be sent."""

import gzip
import io
import json
import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from ..capture.scrub import Json
from . import opencode
from .bookmark import Bookmark
from .lines import lines_in, trimmed
from .repositories import Repositories

try:
    zstd: Any = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
except ImportError:  # the client has no dependencies
    zstd = None

_FILE_ERRORS = (OSError, EOFError, sqlite3.Error, zlib.error, zstd.ZstdError if zstd else OSError)
_COMPARED_BYTES = 4096
Complain = Callable[[str], None]


def stamp_of(path: Path) -> object:
    """It changes when the log does. A database's newest rows are in a second file."""
    try:
        files = list(path.iterdir()) if path.is_dir() else [path, path.with_name(f"{path.name}-wal")]
        stats = [file.stat() for file in sorted(files) if file.exists()]
    except OSError:  # it has just been moved or deleted
        return None
    return hash(tuple((stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats if stat.st_size))


def usage_lines(
    path: Path, complain: Complain, bookmark: Bookmark | None = None, repositories: Repositories | None = None
) -> Iterator[tuple[int, Json]]:
    """Each with its line number. It moves the bookmark, but not past a last line that is still being written."""
    bookmark = bookmark or Bookmark()
    try:
        for number, item in _items(path, bookmark):
            try:
                found = _parse(item)
            except (ValueError, RecursionError):
                if item.endswith(("\n", "\r")) and not item.isspace():
                    complain(f"{path}:{number}: not JSON")
                continue
            for line in lines_in(found):
                tags = repositories.tags_of(line, path, bookmark) if repositories else {}
                if kept := trimmed(line):
                    yield number, kept | {"tokenbookTags": tags} if tags else kept
    except _FILE_ERRORS as error:
        complain(f"{path}: {getattr(error, 'strerror', None) or error}")


def _parse(text: str | bytes) -> Any:
    return json.loads(text, parse_constant=lambda _: None)


def _items(path: Path, bookmark: Bookmark) -> Iterator[tuple[int, str]]:
    if opencode.is_store(path):
        yield from enumerate(opencode.exports(path, bookmark), 1)
        return
    with path.open("rb") as packed:
        file = _unpacked(packed)
        start = file.peek(64)[:64]
        encoding = json.detect_encoding(start[:4])
        is_lines = encoding == "utf-8" and start.partition(b"\n")[0].strip() not in (b"{", b"[")
        if file is packed and is_lines and packed.seekable():
            yield from _new_lines(packed, bookmark)
        else:
            bookmark.rewind()
            yield from _all_items(io.TextIOWrapper(file, encoding, errors="replace"))


def _new_lines(file: io.BufferedReader, bookmark: Bookmark) -> Iterator[tuple[int, str]]:
    """A file that changed without growing was written anew too."""
    if _bytes_before(file, bookmark.offset) != bookmark.last_bytes or not file.peek(1):
        bookmark.rewind()
    file.seek(bookmark.offset)
    for line in chain.from_iterable(piece.splitlines(keepends=True) for piece in file):
        is_ended = line.endswith((b"\n", b"\r"))
        if not (is_ended or _is_json(line)):
            break
        yield bookmark.lines + 1, line.decode(errors="replace")
        bookmark.offset += len(line)
        bookmark.lines += is_ended
    bookmark.last_bytes = _bytes_before(file, bookmark.offset)


def _bytes_before(file: io.BufferedReader, offset: int) -> bytes:
    start = file.seek(max(offset - _COMPARED_BYTES, 0))
    return file.read(offset - start)


def _is_json(line: bytes) -> bool:
    try:
        _parse(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return False
    return True


def _unpacked(file: io.BufferedReader) -> Any:
    if file.peek(2).startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if not file.peek(4).startswith(b"\x28\xb5\x2f\xfd"):
        return file
    if zstd is None:
        raise OSError("this Python cannot read Zstandard. Run `pip install backports.zstd`, and push again.")
    return zstd.ZstdFile(file)


def _all_items(text: io.TextIOWrapper) -> Iterator[tuple[int, str]]:
    """Its lines, or all of it if it is one value set over several lines, as `jq` writes."""
    first = text.readline()
    if first.strip() in ("{", "["):
        yield 1, f"{first}{text.read()}\n"
    else:
        yield from enumerate(chain([first], text), 1)

"""Finds the agents' logs, and reads what may be sent of them."""

import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from ..capture.scrub import Json
from .lines import trimmed

try:
    zstd: Any = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
except ImportError:  # the client has no dependencies
    zstd = None

_FILE_ERRORS = (OSError, EOFError, zlib.error, zstd.ZstdError if zstd else OSError)
_SUFFIXES = tuple(kind + packed for kind in (".json", ".jsonl", ".ndjson") for packed in ("", ".gz", ".zst"))


def default_folders() -> list[Path]:
    claude = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude,~/.config/claude"
    codex = os.environ.get("CODEX_HOME") or "~/.codex"
    folders = [Path(home.strip(), "projects") for home in claude.split(",")]
    folders += [Path(codex, "sessions"), Path(codex, "archived_sessions")]
    return [folder.expanduser() for folder in folders if folder.expanduser().is_dir()]


def logs_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if file.name.lower().endswith(_SUFFIXES) and file.is_file())
    return sorted(file for file in files if file.parent.name != "tool-results")  # which hold whatever a tool fetched


def usage_lines(path: Path, complain: Callable[[str], None]) -> Iterator[tuple[int, Json]]:
    """Each with its line number. A last line that is still being written is left for the next push."""
    try:
        with path.open("rb") as packed:
            file = _unpacked(packed)
            text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace")
            for number, item in _items(text):
                try:
                    found = json.loads(item, parse_constant=lambda _: None)
                except (ValueError, RecursionError):
                    if item.endswith("\n") and not item.isspace():
                        complain(f"{path}:{number}: not JSON")
                    continue
                for line in found if isinstance(found, list) else [found]:
                    if kept := trimmed(line):
                        yield number, kept
    except _FILE_ERRORS as error:
        complain(f"{path}: {getattr(error, 'strerror', None) or error}")


def _unpacked(file: io.BufferedReader) -> Any:
    if file.peek(2).startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if not file.peek(4).startswith(b"\x28\xb5\x2f\xfd"):
        return file
    if zstd is None:
        raise OSError("this Python cannot read Zstandard. Run `pip install backports.zstd`, and push again.")
    return zstd.ZstdFile(file)


def _items(text: io.TextIOWrapper) -> Iterator[tuple[int, str]]:
    """Its lines, or all of it if it is one value set over several lines, as `jq` writes."""
    first = text.readline()
    if first.strip() in ("{", "["):
        yield 1, f"{first}{text.read()}\n"
    else:
        yield from enumerate(chain([first], text), 1)

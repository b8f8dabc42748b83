"""Finds the agents' logs, and reads what may be sent of them."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..capture.scrub import Json
from .lines import trimmed


def default_folders() -> list[Path]:
    claude = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude,~/.config/claude"
    codex = os.environ.get("CODEX_HOME") or "~/.codex"
    folders = [Path(home.strip(), "projects") for home in claude.split(",")]
    folders += [Path(codex, "sessions"), Path(codex, "archived_sessions")]
    return [folder.expanduser() for folder in folders if folder.expanduser().is_dir()]


def logs_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("*") if file.name.lower().endswith((".jsonl", ".jsonl.gz", ".jsonl.zst")))


def usage_lines(path: Path, complain: Callable[[str], None]) -> Iterator[tuple[int, Json]]:
    """Each with its line number. A last line that is still being written is left for the next push."""
    if path.suffix == ".zst":
        complain(f"{path}: Zstandard is not read. Unpack it with `zstd -d`.")
        return
    try:
        file: Any = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
        with file, io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace") as text:
            for number, line in enumerate(text, 1):
                try:
                    if kept := trimmed(json.loads(line, parse_constant=lambda _: None)):
                        yield number, kept
                except (ValueError, RecursionError):
                    if line.endswith("\n") and not line.isspace():
                        complain(f"{path}:{number}: not JSON")
    except (OSError, EOFError, zlib.error) as error:
        complain(f"{path}: {getattr(error, 'strerror', None) or error}")

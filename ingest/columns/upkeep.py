"""Keeps the copy quick to read and free of old rows. No figure depends on it."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from ingest.columns import blocks, duck, files, writing
from ingest.columns.pieces import Piece, one_writer, pieces

_MOST_FILES = 8  # of one piece
_SETTLING_SECONDS = 60  # a piece that keeps changing is written whole no more often
_IN_USE_SECONDS = 10  # a query may have just written a file for a moment that has passed
_ABANDONED_SECONDS = 3600  # no process is still using a draft or a spill folder that is this old


def tidy() -> None:
    for number, piece in sorted(pieces(blocks.versions()).items(), reverse=True):
        if piece.missing or _is_scattered(piece):
            with one_writer():
                _tidy_piece(number)
    _remove_unused()


def tidy_if_in_use() -> None:
    """For a worker's host, which needs a copy only once an alert has read one."""
    if any(duck.folder().glob(f"*{files.SUFFIX}")):
        tidy()


def remove_outdated() -> None:
    """At once, for rows that were erased. The next query copies what else those files held."""
    versions = blocks.versions()
    kept = {file.path for file in files.sound_files() if file.contents.versions.items() <= versions.items()}
    for path in set(duck.folder().glob(f"*{files.SUFFIX}")) - kept:
        path.unlink(missing_ok=True)


def _tidy_piece(number: int) -> None:
    versions = blocks.versions()
    if wanted := pieces(versions).get(number, Piece()).to_write:
        writing.write(wanted)
    if _is_scattered(piece := pieces(versions).get(number, Piece())):
        writing.merge(piece.served_by)


def _is_scattered(piece: Piece) -> bool:
    if piece.is_whole:
        return False
    ages = [time.time() - file.written_at for file in piece.served_by]
    return len(ages) > _MOST_FILES or max(ages, default=0) > _SETTLING_SECONDS


def _remove_unused() -> None:
    present = list(duck.folder().iterdir())  # before the versions are read, so that a newer file is not among them
    in_use = {file.path for piece in pieces(blocks.versions()).values() for file in piece.served_by}
    for path in present:
        if path not in in_use and path.suffix != ".lock":
            with suppress(FileNotFoundError):
                _remove_if_old(path)


def _remove_if_old(path: Path) -> None:
    age = abs(time.time() - path.stat().st_mtime)
    if (path.suffix == files.SUFFIX and age > _IN_USE_SECONDS) or (
        age > _ABANDONED_SECONDS and path.suffix == ".draft"
    ):
        path.unlink()
    elif age > _ABANDONED_SECONDS and path.suffix == ".spill":
        shutil.rmtree(path)

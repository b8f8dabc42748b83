"""Keeps the copy quick to read and free of old rows. No figure depends on it."""

import logging
import time
from contextlib import suppress

from ingest.columns import blocks, writing
from ingest.columns.pieces import Piece, pieces
from ingest.columns.stores import FOLDER, Unavailable, store
from ingest.columns.stores.base import FileGone
from ingest.runtime.locks import exclusive

log = logging.getLogger(__name__)
_MOST_FILES = 8  # of one piece
_SETTLING_SECONDS = 60  # a piece that keeps changing is written whole no more often
_IN_USE_SECONDS = 10  # a query may have just written a file for a moment that has passed


def tidy() -> None:
    """Writes what is missing, and merges small files."""
    for number, piece in sorted(pieces(blocks.versions()).items(), reverse=True):
        if piece.missing or _is_scattered(piece):
            with store().one_writer(), suppress(FileGone):
                _tidy_piece(number)
    if not store().is_shared:
        _remove_unused()


def tidy_this_host() -> None:
    """For a web host. With a shared store, it only watches it, and empties the folder that it may once have used."""
    if store().is_shared:
        FOLDER.remove_all_but([], grace_seconds=0)
        store().ping()
    else:
        tidy()


def tidy_if_in_use() -> None:
    """For a worker's host, which needs a folder of its own only once an alert has read one."""
    if store().is_shared:
        FOLDER.remove_all_but([], grace_seconds=0)
    elif not FOLDER.is_empty:
        tidy()


def feed_shared() -> None:
    """One process at a time keeps a shared store up to date."""
    if store().is_shared:
        with exclusive("feed-column-copy") as held:
            if held:
                tidy()


def clear_shared() -> None:
    """ClickHouse rewrites much to delete a little, so this is done less often than `feed_shared`."""
    if store().is_shared:
        _remove_unused()


def rebuild() -> None:
    store().remove_all_but([], grace_seconds=0)
    tidy()


def remove_outdated() -> None:
    """At once, for rows that were erased. The next query copies what else those files held."""
    versions = blocks.versions()
    try:
        current = [file for file in store().files() if file.contents.versions.items() <= versions.items()]
        store().remove_all_but(current, grace_seconds=0)
    except Unavailable as error:
        log.warning("%s No query will read the old rows there, and they will be removed when it is back.", error)


def _remove_unused() -> None:
    in_use = [file for piece in pieces(blocks.versions()).values() for file in piece.served_by]
    store().remove_all_but(in_use, _IN_USE_SECONDS)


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

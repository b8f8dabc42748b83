"""Finds the file that serves each block, and writes the blocks that have none.

A piece is a run of blocks that is meant to lie in one file. A change adds a small file beside it, until `upkeep`
writes the piece whole again.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field

from ingest.columns import blocks, files, writing
from ingest.columns.blocks import Versions
from ingest.columns.stores import store
from ingest.runtime import sql

BLOCKS_PER_PIECE = 32
_QUICK_TO_WRITE = 4  # blocks, for which a query does not queue behind other writers
_patience_seconds = ContextVar("patience_seconds", default=math.inf)


class Rebuilding(Exception):
    def __init__(self, percent_done: int) -> None:
        self.percent_done = percent_done


@dataclass
class Piece:
    versions: Versions = field(default_factory=dict)
    served_by: files.Served = field(default_factory=dict)

    @property
    def missing(self) -> Versions:
        served = set().union(*self.served_by.values())
        return {block: version for block, version in self.versions.items() if block not in served}

    @property
    def is_whole(self) -> bool:
        return [file.contents.versions for file in self.served_by] == [self.versions]

    @property
    def to_write(self) -> Versions:
        """Once most of it is missing, the rest costs little more."""
        missing = self.missing
        return self.versions if len(missing) * 2 > len(self.versions) else missing


def pieces(versions: Versions) -> dict[int, Piece]:
    found: defaultdict[int, Piece] = defaultdict(Piece)
    for block, version in versions.items():
        found[block // BLOCKS_PER_PIECE].versions[block] = version
    offers = [(file, file.current_blocks(versions)) for file in store().files()]
    # Every process must choose alike, or each would remove the files that another reads.
    offers.sort(key=lambda offer: (-len(offer[1]), len(offer[0].contents.versions), offer[0].name))
    served: set[int] = set()
    for file, current in offers:
        if useful := current - served:
            found[min(useful) // BLOCKS_PER_PIECE].served_by[file] = useful
            served |= useful
    return found


def current_files() -> files.Served:
    """Files that together hold every request as it is now."""
    began = time.monotonic()
    with sql.snapshot():
        versions = blocks.versions()
        while True:
            found = pieces(versions)
            lacking = [number for number, piece in found.items() if piece.missing]
            if not lacking:
                return {file: served for piece in found.values() for file, served in piece.served_by.items()}
            if time.monotonic() - began > _patience_seconds.get():
                raise Rebuilding(100 - math.ceil(100 * len(lacking) / len(found)))
            _complete(found[max(lacking)], max(lacking))


def _complete(piece: Piece, number: int) -> None:
    with nullcontext() if len(piece.to_write) <= _QUICK_TO_WRITE else store().one_writer():
        # Whoever had the lock may have written it.
        if wanted := pieces(piece.versions)[number].to_write:
            writing.write(wanted)


@contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """Inside it, a query raises `Rebuilding` where it would spend longer than that on writing the copy."""
    token = _patience_seconds.set(seconds)
    try:
        yield
    finally:
        _patience_seconds.reset(token)

"""The copy's files. Each is written once and named by its checksum, and one that fails it is never read."""

import logging
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from pathlib import Path

import duckdb
from django.conf import settings
from msgspec import DecodeError, Struct, ValidationError, json

from ingest.columns import duck, schema
from ingest.columns.blocks import Versions

log = logging.getLogger(__name__)
SUFFIX = ".parquet"


class Contents(Struct):
    """Kept in the file's own footer."""

    layout: str
    versions: Versions
    serial: int  # with a block's number added, the value of the column `part` in that block's rows
    tags: list[str]  # those that have a column
    first_time: int
    last_time: int
    few_valued: list[str]  # of `tags`, those with few values
    names: list[tuple[int, str, int]]  # a project, one of its commonest tags, and the requests that have it


@dataclass(frozen=True, eq=False)
class File:
    path: Path
    written_at: float
    contents: Contents

    def current_blocks(self, versions: Versions) -> set[int]:
        return {block for block, version in self.contents.versions.items() if versions.get(block) == version}


Served = dict[File, set[int]]  # files, each with the blocks to read from it
_Identity = tuple[str, int, int, int]
_checked: dict[_Identity, File | None] = {}


def sound_files() -> list[File]:
    """A process reads each file whole to check it, and again whenever the file's size or times change."""
    global _checked
    found: dict[_Identity, File | None] = {}
    for entry in os.scandir(duck.folder()):
        with suppress(FileNotFoundError):  # another process has just removed it
            if entry.name.endswith(SUFFIX):
                stat = entry.stat()
                identity = entry.path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
                known = _checked
                found[identity] = known[identity] if identity in known else _opened(Path(entry.path), stat.st_mtime)
    _checked = found
    return [file for file in found.values() if file and file.contents.layout == layout()]


def rows_of(served_by: Served) -> str:
    """What follows FROM, to read only those blocks of these files."""
    paths = ", ".join(duck.literal(file.path) for file in served_by)
    unwanted = [
        file.contents.serial + block
        for file, served in served_by.items()
        for block in file.contents.versions.keys() - served
    ]
    source = f"read_parquet([{paths}], hive_partitioning = false)"
    return f"{source} WHERE part NOT IN ({duck.numbers(unwanted)})" if unwanted else source


def check_again() -> None:
    global _checked
    _checked = {}


def name_for(path: Path, serial: int) -> str:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return f"{serial}-{checksum:08x}{SUFFIX}"


def _opened(path: Path, written_at: float) -> File | None:
    try:
        if path.name == name_for(path, int(path.name.partition("-")[0])):
            with duck.cursor() as cursor:
                footer = f"parquet_kv_metadata({duck.literal(path)})"
                ((contents,),) = cursor.run(f"SELECT value FROM {footer} WHERE key = 'contents'")
            return File(path, written_at, json.decode(contents, type=Contents))
    except ValidationError:  # another version wrote it
        return None
    except (duckdb.IOException, duckdb.InvalidInputException, DecodeError, OSError, ValueError):
        if not path.exists():
            return None
    log.warning("%s is damaged, and its requests will be copied again from the database.", path)
    return None


def tag_column(name: str) -> str:
    """Tag names are users' text, and differ by letter case where SQL's names do not."""
    return "tag_" + blake2b(name.encode(), digest_size=12).hexdigest()


def layout() -> str:
    """Files made with other columns or in another time zone are passed over."""
    return _layout(settings.TIME_ZONE)


@cache
def _layout(zone: str) -> str:
    return blake2b(repr((schema.COPIED, schema.DERIVED, zone)).encode(), digest_size=8).hexdigest()

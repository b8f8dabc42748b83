"""A file of the copy holds some blocks, each at one version. It is written once, and never changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b

from django.conf import settings
from msgspec import Struct

from ingest.columns import schema
from ingest.columns.blocks import Versions


class Contents(Struct):
    """Kept in the file's own footer."""

    layout: str
    versions: Versions
    serial: int  # with a block's number added, the value of the column `part` in that block's rows
    tags: list[str]  # those that have a column
    first_time: int
    last_time: int
    requests: int
    distinct: dict[str, int]  # about how many values the user, the session and the commonest tags have, by dimension
    names: list[tuple[int, str, int]]  # a project, one of its commonest tags, and the requests that have it


@dataclass(frozen=True, eq=False)
class File:
    name: str  # in its store
    written_at: float
    contents: Contents

    def current_blocks(self, versions: Versions) -> set[int]:
        return {block for block, version in self.contents.versions.items() if versions.get(block) == version}


Served = dict[File, set[int]]  # files, each with the blocks to read from it


def unwanted_parts(served_by: Served) -> list[int]:
    """The values of `part` in the other blocks of these files."""
    return [
        file.contents.serial + block
        for file, served in served_by.items()
        for block in file.contents.versions.keys() - served
    ]


def tag_column(name: str) -> str:
    """Tag names are users' text, and differ by letter case where SQL's names do not."""
    return "tag_" + blake2b(name.encode(), digest_size=12).hexdigest()


def column_types(tags: Sequence[str]) -> dict[str, str]:
    """Of the table that a query reads, if it asks for these tags."""
    types = {name: column.type for name, column in schema.COLUMNS.items()}
    return types | dict.fromkeys(map(tag_column, tags), "VARCHAR")


def layout() -> str:
    """Files made with other columns or in another time zone are passed over."""
    return _layout(settings.TIME_ZONE)


@cache
def _layout(zone: str) -> str:
    return blake2b(repr((schema.COPIED, schema.DERIVED, zone)).encode(), digest_size=8).hexdigest()

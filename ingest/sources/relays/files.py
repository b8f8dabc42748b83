"""A relay's log as a file: saved replies in JSON, or sub2api's export."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from ingest.bills.errors import BillError
from ingest.bills.files.table import Table
from ingest.calls.event import EventError
from ingest.sources import json_files
from ingest.sources.json_fields import parse
from ingest.sources.relays import sub2api
from ingest.sources.relays.log import RelayLog, is_log, is_row

Problem = tuple[int, str]  # its line, or 0 for the whole file


def find_export(path: Path) -> Table | None:
    try:
        return sub2api.find_export(lambda: path.open("rb"))
    except OSError:
        return None


def read_export(log: RelayLog, table: Table) -> Iterator[Problem]:
    try:
        yield from log.read_rows(sub2api.Export(table), Counter())
    except BillError as error:
        yield 0, str(error)


def read_replies(log: RelayLog, items: Iterable[tuple[int, str]]) -> Iterator[Problem]:
    seen: Counter[str] = Counter()  # pages may overlap, and the rows of one list do not
    for number, text in items:
        try:
            reply = _parse(text)
        except EventError:
            yield number, _("it is not a JSON object")
            continue
        for problem in log.read_reply(reply, seen if is_row(reply) else None):
            yield number, problem


def read_upload(log: RelayLog, path: Path) -> Iterator[Problem]:
    """It takes nothing but a relay's log, and nothing compressed, whose size would have no limit."""
    if _starts_with_reply(path):
        try:
            with path.open("rb") as file:
                yield from read_replies(log, json_files.items(file))
        except json_files.READING_ERRORS as error:
            yield 0, _("it cannot be read to its end ({detail})").format(detail=error)
    elif table := find_export(path):
        yield from read_export(log, table)
    else:
        yield 0, _("it is not a log of new-api, one-api or sub2api, in JSON or CSV")


def _starts_with_reply(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not json_files.is_packed(file) and is_log(_parse(next(json_files.items(file), (0, ""))[1]))
    except (EventError, *json_files.READING_ERRORS):
        return False


def _parse(text: str) -> dict[str, Any]:
    return parse(text.encode(errors="replace"), dict[str, Any])

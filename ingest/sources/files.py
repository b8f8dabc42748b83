"""Imports files of events, coding agents' logs and relays' logs, telling them apart by what they hold."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from ingest.calls.event import EventError, LoggedEvent
from ingest.intake.accept import Intake
from ingest.sources import json_files
from ingest.sources.agents import opencode_store, places
from ingest.sources.agents.log import Reader, is_gemini_or_opencode, supersedes
from ingest.sources.event_file import EventFile
from ingest.sources.json_fields import parse
from ingest.sources.labels import Given, fit
from ingest.sources.relays import files as relay_files
from ingest.sources.relays import log as relay_log

SUFFIXES = tuple(kind + packed for kind in (".json", ".jsonl", ".ndjson") for packed in ("", ".gz", ".zst"))
_TABLE_SUFFIX = ".csv"
_NO_PROVIDER = "a relay's log does not say whose it is. Name the relay with --provider."
_NO_USAGE = "no usage events, coding agent's log, or log of new-api, one-api or sub2api found."
_LINES_TO_TELL_KIND = 200
_PREAMBLE = ("summary", "file-history-snapshot")  # a resumed transcript may start with any number of these
_PRINTED = ("system", "user", "assistant", "result", "stream_event")  # by `claude -p`
_names_counts = re.compile(r'(?<!\\)"((input|prompt)_?tokens?(count)?"\s*:|tokens"\s*:\s*\{)', re.I).search
Item = tuple[int, str]
Advance = Callable[[int], None]  # is told of the bytes that were read


def files_under(path: Path) -> list[Path]:
    suffixes = (*SUFFIXES, _TABLE_SUFFIX)
    files = (file for file in path.rglob("*") if file.name.lower().endswith(suffixes) or places.is_database(file))
    return places.logs_among(file for file in files if file.is_file())


@dataclass
class Importer:
    intake: Intake
    given: Given
    complain: Callable[[str], None]
    quota_per_dollar: int = 0
    clock_ahead: int = 0
    files: int = 0
    skipped: int = 0  # files in a folder that hold something else
    bad: int = 0
    undated: int = 0  # reports from logs that give no time
    relay: relay_log.RelayLog = field(init=False)

    def __post_init__(self) -> None:
        self.relay = relay_log.RelayLog(self.intake, self.given, self.quota_per_dollar, self.clock_ahead)

    def read(self, path: Path, advance: Advance, *, named: bool) -> None:
        """A fault is reported, and the rest is still read. Call `intake.flush` after the last file."""
        for number, problem in self._problems(path, advance, named):
            self.bad += 1
            self.complain(f"{path}:{number}: {problem}" if number else f"{path}: {problem}")

    def _problems(self, path: Path, advance: Advance, named: bool) -> Iterator[Item]:
        failures: list[Item] = []
        items = _items(path, advance, failures)
        kind, head = _tell_kind(items)
        may_be_table = not kind and path.is_file() and (named or path.suffix.lower() == _TABLE_SUFFIX)
        if may_be_table and (export := relay_files.find_export(path)):
            self.files += 1
            yield from self._take_relay_log(relay_files.read_export(self.relay, export))
            return
        is_unreadable = bool(failures) and not head
        was_asked_for = named and bool(head)
        if not (kind or is_unreadable or was_asked_for or any(_names_counts(text) for _, text in head)):
            self.skipped += 1
            return
        if kind:
            self.files += 1
        if kind == "log":
            yield from self._take_log(chain(head, items), places.log_name(path))
        elif kind == "relay":
            yield from self._take_relay_log(relay_files.read_replies(self.relay, chain(head, items)))
        elif kind:
            yield from self._take_events(chain(head, items))
        elif head:
            yield 0, _NO_USAGE
        yield from failures

    def _take_events(self, items: Iterable[Item]) -> Iterator[Item]:
        with closing(EventFile(self.intake, self.given)) as events:
            for number, text in items:
                try:
                    events.add(text)
                except EventError as error:
                    yield from _problem(number, text, error)

    def _take_relay_log(self, problems: Iterator[Item]) -> Iterator[Item]:
        return problems if self.given.provider else iter([(0, _NO_PROVIDER)])

    def _take_log(self, items: Iterable[Item], name: str) -> Iterator[Item]:
        """Holds each event back until the next, which often supersedes it, and so spares the ledger a merge."""
        reader = Reader()
        held: tuple[int, LoggedEvent] | None = None
        for number, text in items:
            try:
                events = reader.read(text.encode(errors="replace"), name, self.given.user)
            except EventError as error:
                yield from _problem(number, text, error)
                continue
            for event in events:
                if held and not supersedes(event, held[1]):
                    yield from self._add_logged(*held)
                held = number, event
        if held:
            yield from self._add_logged(*held)

    def _add_logged(self, number: int, event: LoggedEvent) -> Iterator[Item]:
        try:
            self.given.apply(event)
            self.intake.add(fit(event) if self.given.tags else event)
            self.undated += not event.timestamp
        except EventError as error:
            yield number, str(error)


def _problem(number: int, text: str, error: EventError) -> Iterator[Item]:
    if not json_files.is_unfinished(text):
        yield number, str(error)


def _items(path: Path, advance: Advance, failures: list[Item]) -> Iterator[Item]:
    try:
        if opencode_store.is_store(path):
            yield from opencode_store.items(path)
            advance(path.stat().st_size)
            return
        with path.open("rb") as file:
            done = 0
            for count, item in enumerate(json_files.items(file)):
                if count % 100 == 0 and file.seekable():
                    advance(file.tell() - done)
                    done = file.tell()
                yield item
            advance(max(path.stat().st_size - done, 0))
    except json_files.READING_ERRORS as error:
        failures.append((0, getattr(error, "strerror", None) or str(error)))


def _tell_kind(items: Iterator[Item]) -> tuple[str, list[Item]]:
    """Also returns the items that it had to read."""
    head, kind = [], ""
    for item in items:
        head.append(item)
        with suppress(EventError):
            kind = _kind_of(parse(item[1].encode(errors="replace"), dict[str, Any]))
        if kind or len(head) == _LINES_TO_TELL_KIND:
            break
    return kind, head


def _kind_of(fields: dict[str, Any]) -> str:
    names, line_type = fields.keys(), fields.get("type")
    if names >= {"type", "payload"} or names >= {"type", "sessionId"} or is_gemini_or_opencode(fields):
        return "log"
    if line_type in _PRINTED and ("session_id" in names or "subtype" in names):
        return "log"
    if relay_log.is_log(fields):
        return "relay"
    if not names.isdisjoint(("usage", "response", "stream")) or fields.get("status") == "error":
        return "events"
    return "log" if isinstance(fields.get("message"), dict) or line_type in _PREAMBLE else ""

"""Compares the fingerprints of two calls, to say where the prompt changed. `docs/fingerprint.md` has the scheme."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct, json

HEAD, HISTORY, LINK = "tb2", "tb2_history", "tb2_link"
MAX_SPACED_MARKS = 48
LAST_MARKS = 8
SHORT_MARK, LONG_MARK = 2, 8  # characters

_HEAD = re.compile(r"([\w-]{4})\.([\w-]{6})\.([\w-]{6})\.([\w-]{6})\.(\d{1,9})\.([\w-]{6})", re.ASCII)
_HISTORY = re.compile(r"([\w-]{6})\.(\d\d?|100)\.(\d{1,9})\.(\d{1,9})\.(\d{1,9})\.([\w-]*)", re.ASCII)


class Change(Struct, frozen=True):
    """One part of the prompt that differs from the call before. Messages are numbered from 1, as in the request."""

    part: str  # tools, system, settings or history; or a part of a hand-made fingerprint
    kind: Literal["changed", "reordered", "shortened", "last_message"] = "changed"
    count_before: int | None = None  # of tools or messages
    count: int | None = None
    earliest: int | None = None  # the first message that differs is in this range
    latest: int | None = None


class Comparison(NamedTuple):
    changes: tuple[Change, ...] = ()  # in their order in a prompt, so the first is the one that broke the cache
    compared: bool = False  # both calls have a fingerprint, of one scheme and under one key
    whole: bool = False  # and it covers all of the earlier prompt

    @property
    def unchanged(self) -> bool:
        """The earlier prompt is known to be the start of this one, so a miss is not the app's doing."""
        return self.whole and not self.changes


class Start(NamedTuple):
    """All that comes before a prompt's first message."""

    key: str  # equal for two calls with the same tools, system prompt and settings
    share: float | None  # of the prompt's bytes, if it is known


class _Head(NamedTuple):
    key: str
    system: str
    tools: str
    sorted_tools: str
    tool_count: str
    settings: str


class _History(NamedTuple):
    system: str  # the hash of the system messages that open the list
    system_count: int
    length: int  # of the rest
    marks: dict[int, str]  # a hash of the first N of those, by N


def compare(before: str, after: str) -> Comparison:
    """Takes `Entry.fingerprint` of a turn's predecessor, and of the turn."""
    if not (before and after):
        return Comparison()
    old, new = json.decode(before), json.decode(after)
    old_head, new_head = _head(old), _head(new)
    if not (old_head or new_head):
        return Comparison(tuple(_named_changes(old, new)), compared=True)
    if not (old_head and new_head) or old_head.key != new_head.key:
        return Comparison()

    changes = _tool_changes(old_head, new_head)
    old_history, new_history = _history(old), _history(new)
    if old_head.system != new_head.system or (old_history and new_history and old_history.system != new_history.system):
        changes.append(Change("system"))
    if old_head.settings != new_head.settings:
        changes.append(Change("settings"))
    whole = _goes_on_from(old, new)
    if old_history and new_history:
        changes += _history_changes(old_history, new_history)
        whole = not old_history.length or old_history.length in new_history.marks
    changes += [change for change in _named_changes(old, new) if change.part not in (HEAD, HISTORY, LINK)]
    return Comparison(tuple(changes), compared=True, whole=whole)


def start_of(fingerprint: str) -> Start | None:
    parts = json.decode(fingerprint) if fingerprint else {}
    if not _head(parts):
        named = parts.get("system"), parts.get("tools")
        return Start(repr(named), None) if any(named) else None
    if history := _HISTORY.fullmatch(parts.get(HISTORY, "")):
        return Start(f"{parts[HEAD]}.{history[1]}", int(history[2]) / 100)
    return Start(parts[HEAD], None)


def _named_changes(old: dict[str, str], new: dict[str, str]) -> list[Change]:
    return [Change(part) for part in sorted(old.keys() | new.keys()) if old.get(part) != new.get(part)]


def _goes_on_from(old: dict[str, str], new: dict[str, str]) -> bool:
    """The provider holds the history, and the later call named the earlier one's response or conversation."""
    answered = old.get(LINK, "").partition(".")[2]
    return bool(answered) and new.get(LINK, "").partition(".")[0] == answered


def _tool_changes(old: _Head, new: _Head) -> list[Change]:
    if old.tools == new.tools:
        return []
    counts = int(old.tool_count), int(new.tool_count)
    return [Change("tools", "reordered" if old.sorted_tools == new.sorted_tools else "changed", *counts)]


def _history_changes(old: _History, new: _History) -> list[Change]:
    counts = old.system_count + old.length, new.system_count + new.length
    agreed = 0
    for position in sorted(old.marks.keys() & new.marks.keys()):
        short, long = sorted((old.marks[position], new.marks[position]), key=len)
        if not long.startswith(short):
            earliest, latest = new.system_count + agreed + 1, new.system_count + position
            return [
                Change("history", "last_message" if agreed + 1 == old.length else "changed", *counts, earliest, latest)
            ]
        agreed = position
    return [Change("history", "shortened", *counts)] if new.length < old.length else []


def _head(parts: dict[str, str]) -> _Head | None:
    match = _HEAD.fullmatch(parts.get(HEAD, ""))
    return _Head(*match.groups()) if match else None


def _history(parts: dict[str, str]) -> _History | None:
    """`None` where the provider holds the history, so that the client saw only its end."""
    match = _HISTORY.fullmatch(parts.get(HISTORY, ""))
    if not match:
        return None
    system_count, length, before_reply = map(int, match.group(3, 4, 5))
    text, start = match[6], 0
    marks = {}
    for position in _marked_positions(length, before_reply):
        end = start + (LONG_MARK if position in (length, before_reply) else SHORT_MARK)
        marks[position], start = text[start:end], end
    return _History(match[1], system_count, length, marks) if start == len(text) else None


def _marked_positions(length: int, before_reply: int) -> list[int]:
    step = 1
    while length > step * MAX_SPACED_MARKS:
        step *= 2
    positions = {1, before_reply, *range(step, length, step), *range(length - LAST_MARKS + 1, length + 1)}
    return sorted(position for position in positions if 1 <= position <= length)

"""Keyed hashes of a prompt, from which the server can tell where it changed. `docs/fingerprint.md` has the scheme."""

import hmac
import json
from base64 import urlsafe_b64encode
from typing import Any

from .prompt import Prompt

MAX_SPACED_MARKS = 48
LAST_MARKS = 8
SHORT_MARK, LONG_MARK = 2, 8  # characters
PART_HASH = 6

_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_sorted_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


class HashedPrompt:
    def __init__(self, prompt: Prompt, key: bytes) -> None:
        self.prompt, self._key = prompt, key
        system, tools, system_messages = map(_lines, (prompt.system, prompt.tools, prompt.system_messages))
        self.head = self._head(system, tools)
        self.system_messages = self._hash("system_messages", system_messages)
        self._start_bytes = self._all_bytes = len(system) + len(tools) + len(system_messages)
        self._running = [self._hmac("messages")]
        for line in map(_line, prompt.messages):
            running = self._running[-1].copy()
            running.update(line)
            self._running.append(running)
            self._all_bytes += len(line)

    def of_first(self, count: int) -> str:
        """The hash of the first `count` messages."""
        return _text(self._running[count])

    def fingerprint(self, response_id: str = "") -> dict[str, str]:
        parts = {"tb2": self.head}
        if self.prompt.has_history:
            parts["tb2_history"] = self._history()
        if self.prompt.can_be_stored:
            ids = (self.prompt.conversation_id or one for one in (self.prompt.previous_id, response_id))
            parts["tb2_link"] = _joined(*(one and self._hash("id", _line(one)) for one in ids))
        return parts

    def _head(self, system: bytes, tools: bytes) -> str:
        sorted_tools = sorted(_utf8_line(_sorted_json(tool)) for tool in self.prompt.tools)
        return _joined(
            self._hash("key")[:4],
            self._hash("system", system),
            self._hash("tools", tools),
            self._hash("sorted_tools", b"".join(sorted_tools)),
            len(sorted_tools),
            self._hash("settings", _line(self.prompt.settings)),
        )

    def _history(self) -> str:
        length = len(self.prompt.messages)
        before_reply = max((reply.start for reply in self.prompt.replies), default=0)
        marks = "".join(
            self.of_first(position)[: LONG_MARK if position in (length, before_reply) else SHORT_MARK]
            for position in _marked_positions(length, before_reply)
        )
        start_percent = self._start_bytes * 100 // self._all_bytes
        return _joined(
            self.system_messages, start_percent, len(self.prompt.system_messages), length, before_reply, marks
        )

    def _hmac(self, name: str, lines: bytes = b"") -> hmac.HMAC:
        return hmac.new(self._key, _utf8_line(name) + lines, "sha256")

    def _hash(self, name: str, lines: bytes = b"") -> str:
        return _text(self._hmac(name, lines))[:PART_HASH]


def _marked_positions(length: int, before_reply: int) -> list[int]:
    """Steps are powers of two, so that histories of different lengths share marks."""
    step = 1
    while length > step * MAX_SPACED_MARKS:
        step *= 2
    positions = {1, before_reply, *range(step, length, step), *range(length - LAST_MARKS + 1, length + 1)}
    return sorted(position for position in positions if 1 <= position <= length)


def _joined(*fields: object) -> str:
    return ".".join(map(str, fields))


def _lines(values: list[Any]) -> bytes:
    return b"".join(map(_line, values))


def _line(value: Any) -> bytes:
    return _utf8_line(_compact_json(value))


def _utf8_line(text: str) -> bytes:
    return f"{text}\n".encode(errors="backslashreplace")


def _text(running: hmac.HMAC) -> str:
    return urlsafe_b64encode(running.digest()).decode()

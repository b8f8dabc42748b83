"""Finds what can break the prompt cache in a Claude Code transcript. See `ingest.calls.signals`."""

import re
from typing import Any

from msgspec import DecodeError, Raw, Struct, json

from ingest.calls import signals
from ingest.calls.event import EventError
from ingest.sources.agents.claude_message import Message
from ingest.sources.agents.line import LogLine
from ingest.sources.json_fields import parse

LOOKBACK_BLOCKS = 20
MAX_OPEN_REQUESTS = 8
HASH_LENGTH = 16
_changes_tools = re.compile(rb'"\s*<command-name>/(mcp|reload-plugins)</command-name>').match  # a string of JSON


class Typed(Struct, gc=False):
    type: Any = None


class Block(Typed):
    content: Raw = Raw()  # of a tool's result


class Hook(Struct, rename="camel", gc=False):
    hook_event: Any = None


_TYPED, _BLOCKS = json.Decoder(list[Typed]), json.Decoder(list[Block])


class Watcher(Struct, omit_defaults=True):
    """What has been logged in one thread since its last call."""

    seen: set[str] = set()
    blocks: int = 0
    shapes: dict[str, str] = {}  # the hash of each request's system prompt and tools; side calls log theirs too
    settings: dict[str, str | int | bool] = {}

    def read_notice(self, line: LogLine) -> None:
        """For a line that holds no message."""
        if line.subtype == "microcompact_boundary":
            self.seen.add(signals.HISTORY_TRIMMED)
        elif line.subtype == "local_command" and _changes_tools(line.content):
            self.seen.add(signals.TOOLS_LOADED)
        elif isinstance(line.shape_hash, str) and isinstance(line.id, str):
            self.shapes = dict([*self.shapes.items(), (line.id, line.shape_hash[:HASH_LENGTH])][-MAX_OPEN_REQUESTS:])
        elif starts_session(line):
            self.seen.add(signals.RESUMED)

    def read_user(self, line: LogLine, message: Message) -> None:
        blocks = _list_in(message.content, _BLOCKS)
        self.blocks += len(blocks) or 1
        results = (part for block in blocks for part in _list_in(block.content, _TYPED))
        if _changes_tools(message.content) or any(part.type == "tool_reference" for part in results):
            self.seen.add(signals.TOOLS_LOADED)
        if isinstance(line.thinking_metadata, dict):
            thinking = {name: line.thinking_metadata.get(name) for name in ("level", "disabled", "maxThinkingTokens")}
            if self._changed(**thinking):
                self.seen.add(signals.SETTING_CHANGED)

    def read_synthetic(self, line: LogLine) -> None:
        """On a resume, Claude Code itself answers a prompt that was left without an answer."""
        if not line.is_api_error_message:
            self.seen.add(signals.RESUMED)

    def begin_call(self) -> set[str]:
        """Returns the signals of the lines before the call, and starts afresh."""
        found = self.seen
        if self.blocks > LOOKBACK_BLOCKS:
            found.add(signals.PAST_LOOKBACK)
        self.seen, self.blocks = set(), 0
        return found

    def count_blocks(self, answer: Message) -> None:
        self.blocks += len(_list_in(answer.content, _TYPED))

    def read_answer(self, line: LogLine, message: Message) -> set[str]:
        """Returns the signals that a line gives of its own call."""
        found = set()
        if self._changed(version=line.version):
            found.add(signals.RESUMED)
        if self._changed(model=message.model, effort=line.effort, speed=(message.usage or {}).get("speed")):
            found.add(signals.SETTING_CHANGED)
        if isinstance(message.context_management, dict) and message.context_management.get("applied_edits"):
            found.add(signals.HISTORY_TRIMMED)
        return found

    def _changed(self, **settings: Any) -> bool:
        """Notes the settings that are given. A line that leaves one out says nothing of it."""
        changed = False
        for name, value in settings.items():
            if value != self.settings.get(name) and isinstance(value, str | int):
                changed |= name in self.settings
                self.settings[name] = value
        return changed


def starts_session(line: LogLine) -> bool:
    about = line.attachment or line.data
    try:
        return bool(about) and parse(about, Hook).hook_event == "SessionStart"
    except EventError:
        return False


def _list_in(content: Raw, decoder: json.Decoder[Any]) -> list[Any]:
    """Empty for plain text. Content of another shape gives no signal, and is no reason to lose a call."""
    if memoryview(content)[:1] != b"[":
        return []
    try:
        return decoder.decode(content)
    except (DecodeError, UnicodeDecodeError):
        return []

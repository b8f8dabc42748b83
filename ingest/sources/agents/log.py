"""Reads a coding agent's log line by line, from a file or as a laptop pushes it."""

from typing import Any

from msgspec import Raw, Struct, field

from ingest.calls.event import LoggedEvent
from ingest.sources.agents.claude_code import Transcript
from ingest.sources.agents.claude_message import count, input_of
from ingest.sources.agents.claude_output import Output
from ingest.sources.agents.codex import Rollout
from ingest.sources.agents.gemini import Chat
from ingest.sources.agents.line import LogLine
from ingest.sources.agents.opencode import Sessions
from ingest.sources.json_fields import parse
from ingest.sources.labels import fit


class Reader(Struct):
    """All that must be remembered of one file. It holds no message text, and travels as JSON between pushes."""

    transcript: Transcript = field(default_factory=Transcript)
    output: Output = field(default_factory=Output)
    rollout: Rollout = field(default_factory=Rollout)
    gemini: Chat = field(default_factory=Chat)
    opencode: Sessions = field(default_factory=Sessions)

    def read(self, text: bytes | Raw, name: str, user: str) -> list[LoggedEvent]:
        """`name` is the file's; see `places.log_name`. Raises `EventError` for a bad line."""
        line = parse(text, LogLine)
        if line.payload:
            call = self.rollout.read(line, name)
            events = [call] if call else []
        elif self.opencode.owns(line):
            events = self.opencode.read(line, text)
        elif self.gemini.owns(line):
            events = self.gemini.read(line, text, name)
        elif line.is_printed:
            events = self.output.read(line, text)
        else:
            events = self.transcript.read(line, name)
        for event in events:
            event.user, event.source = user, "log"
            if line.tokenbook_tags:
                event.tags = {**(event.tags or {}), **line.tokenbook_tags}
            fit(event)
        return events


def is_gemini_or_opencode(fields: dict[str, Any]) -> bool:
    """Whether a file that has this line or document is one of their logs."""
    names = fields.keys()
    if names >= {"sessionId", "projectHash"} or fields.get("type") == "gemini":
        return True
    return names >= {"info", "messages"} or names >= {"role", "sessionID"}


def supersedes(later: LoggedEvent, earlier: LoggedEvent) -> bool:
    """Whether the earlier one would add nothing, being the same answer with a placeholder for its output count."""
    if earlier.status != "incomplete" or not earlier.upstream_request_id:
        return False
    if (later.request_id, later.timestamp, later.keys) != (earlier.request_id, earlier.timestamp, earlier.keys):
        return False
    match later.response, earlier.response:
        case {"usage": dict(new)}, {"usage": dict(old)}:
            return input_of(new) >= input_of(old) and count(new, "output_tokens") > count(old, "output_tokens")
    return False

"""Claude Code's transcripts."""

from typing import Any

from msgspec import Raw, Struct

from ingest.calls.event import EventError, LoggedEvent
from ingest.sources.agents.claude_call import Call, Place
from ingest.sources.agents.claude_signals import starts_session
from ingest.sources.agents.claude_thread import Thread
from ingest.sources.agents.line import LogLine, refuse_unread_counts, spell_out
from ingest.sources.json_fields import parse
from ingest.times import parse_time


class Progress(Struct, rename="camel", gc=False):
    """Some versions repeat a subagent's lines in its parent's transcript, and may write them nowhere else."""

    agent_id: Any = None
    message: Raw = Raw()


class Transcript(Struct):
    threads: dict[str, Thread] = {}
    opened: int | None = None  # when the file was begun, if a line before its first call says; else 0

    def read(self, line: LogLine, name: str) -> list[LoggedEvent]:
        if self.opened is None and (line.type == "queue-operation" or starts_session(line)):
            self.opened = parse_time(line.timestamp)
        session, place = self._origin(line, name)
        agent = line.agent_id or (name.removeprefix("agent-") if name.startswith("agent-") else "")
        if line.type == "progress" and (inner := _line_inside(line)):
            line, agent, place = inner, inner.agent_id or "sidechain", Place.PROGRESS
        elif line.type not in ("user", "assistant", None):
            refuse_unread_counts(line.usage, line.message)
        calls = self.read_in_thread(line, agent or ("sidechain" if line.is_sidechain else ""), session, place)
        if calls and self.opened is None:
            self.opened = 0
        return [call.event() for call in calls]

    def read_in_thread(self, line: LogLine, thread: str, session: str, place: Place) -> list[Call]:
        if thread not in self.threads:
            self.threads[thread] = Thread(thread)
        return self.threads[thread].read(line, session, place)

    def _origin(self, line: LogLine, name: str) -> tuple[str, Place]:
        """The session that made the line's call, as far as the line says, and whether this is a copy of it."""
        own = line.session_id or name
        if line.request_session_id and line.request_session_id != own:
            return line.request_session_id, Place.COPY
        match line.forked_from:
            case {"sessionId": str() | int() as parent} if parent and str(parent) != own:
                return str(parent), Place.COPY
        if self.opened and line.type == "assistant" and (parse_time(line.timestamp) or self.opened) < self.opened:
            return own, Place.COPY
        return own, Place.TRANSCRIPT


def _line_inside(line: LogLine) -> LogLine | None:
    try:
        progress = parse(line.data, Progress)
    except EventError:
        return None
    if memoryview(progress.message)[:1] != b"{":
        return None
    inner = parse(progress.message, LogLine)
    inner.agent_id = progress.agent_id or line.parent_tool_use_id
    spell_out(inner, "agent_id")
    inner.version, inner.timestamp = line.version, inner.timestamp or line.timestamp
    return inner

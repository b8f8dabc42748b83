"""Claude Code's transcripts."""

from contextlib import suppress
from typing import Any

from msgspec import Struct, field

from ingest.calls.event import EventError, LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.formats.scrub import scrub
from ingest.sources.agents.claude_message import COUNTS, Message
from ingest.sources.agents.claude_signals import Watcher
from ingest.sources.agents.line import LogLine
from ingest.sources.json_fields import parse
from ingest.sources.labels import stable_id

_RESELLERS = {"msg_bdrk": "aws", "msg_vrtx": "vertex"}


class LatestCall(Struct, gc=False):
    id: str = ""
    timestamp: str | int | float | None = None
    compacted: bool = False
    usage: dict[str, Any] = {}
    signals: set[str] = set()


class Thread(Struct):
    latest: LatestCall = field(default_factory=LatestCall)
    compacted: bool = False  # since its latest call
    watcher: Watcher = field(default_factory=Watcher)

    def read_answer(self, line: LogLine, message: Message) -> LatestCall | None:
        """A message has a line for each content block. A later one matters only if its usage has moved on."""
        usage = scrub(message.usage or {})
        identity = f"{line.request_id}/{message.id}" if line.request_id or message.id else ""
        if not identity or identity != self.latest.id:
            timestamp = line.timestamp if isinstance(line.timestamp, str | int | float) else None
            self.latest = LatestCall(identity, timestamp, self.compacted, {}, self.watcher.begin_call())
            self.compacted = False
        call = self.latest
        call.signals |= self.watcher.read_answer(line, message)
        if usage == call.usage:
            return None
        call.usage = usage
        return call


class Transcript(Struct):
    threads: dict[str, Thread] = {}

    def read(self, line: LogLine, name: str) -> LoggedEvent | None:
        agent = line.agent_id or (name.removeprefix("agent-") if name.startswith("agent-") else "")
        agent = agent or ("sidechain" if line.is_sidechain else "")
        if agent not in self.threads:
            self.threads[agent] = Thread()
        thread = self.threads[agent]
        if line.subtype == "compact_boundary":
            thread.compacted = True
        elif not line.message:
            thread.watcher.read_notice(line)
        elif line.type == "user":
            with suppress(EventError):
                thread.watcher.read_user(line, parse(line.message, Message))
        elif line.type in ("assistant", None):
            message = parse(line.message, Message)
            if not message.billed:
                thread.watcher.read_unbilled(line, message)
            elif call := thread.read_answer(line, message):
                return _event(line, message, call, line.request_session_id or line.session_id or name, agent)
        return None


def _event(line: LogLine, message: Message, call: LatestCall, session: str, thread: str) -> LoggedEvent:
    message_id = message.id or ""
    event = LoggedEvent(
        response={
            "id": None if line.request_id else message_id,  # the telemetry has only the request id
            "model": message.model,
            "usage": call.usage,
            "stop_reason": message.stop_reason,
            "diagnostics": message.diagnostics,
        },
        request_id=line.request_id or (None if message_id else stable_id("claude", call.timestamp, call.usage)),
        upstream_request_id=line.request_id,
        provider=_RESELLERS.get(message_id[:8]),
        timestamp=call.timestamp,
        streamed=True,
        session_id=session,
        thread=thread,
        compacted=call.compacted,
        signals=tuple(call.signals),
        tags={"service": "claude-code"},
    )
    if message_id:
        # A sidechain may replay its parent's messages under new request ids.
        scope = session if len(message_id) < UNIQUE_ID_LENGTH else ""
        event.keys += (Key(Role.DUPLICATE if thread else Role.ORIGINAL, f"message/{scope}/{message_id}"),)
    if not line.request_id:
        event.keys += (Key(Role.ORIGINAL, size_key(session, call.usage)),)
    return event


def size_key(session: str, usage: dict[str, Any]) -> str:
    """Behind a gateway that drops request ids, all that a transcript and the telemetry both know of a call."""
    return "/".join(("claude", session, *(str(usage.get(name) or 0) for name in COUNTS)))

"""Claude Code's transcripts."""

from typing import Any

from msgspec import Struct

from ingest.calls.event import LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.formats.scrub import scrub
from ingest.sources.agents.line import LogLine
from ingest.sources.json_fields import parse
from ingest.sources.labels import stable_id

_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_RESELLERS = {"msg_bdrk": "aws", "msg_vrtx": "vertex"}


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: dict[str, Any] | None = None
    diagnostics: Any = None

    @property
    def billed(self) -> bool:
        """Not a notice that Claude Code wrote itself, nor a message that it carried over with its counts zeroed."""
        return self.model != "<synthetic>" and any(map((self.usage or {}).get, _COUNTS))


class LatestCall(Struct, gc=False):
    id: str = ""
    timestamp: str | int | float | None = None
    compacted: bool = False
    usage: dict[str, Any] = {}


class Transcript(Struct):
    latest: dict[str, LatestCall] = {}  # in each thread
    compacted: set[str] = set()  # the threads whose next call follows a compaction

    def read(self, line: LogLine, name: str) -> LoggedEvent | None:
        thread = line.agent_id or (name.removeprefix("agent-") if name.startswith("agent-") else "")
        thread = thread or ("sidechain" if line.is_sidechain else "")
        if line.subtype == "compact_boundary":
            self.compacted.add(thread)
        elif line.message and line.type in ("assistant", None):
            message = parse(line.message, Message)
            if message.billed and (call := self._call(line, message, thread)):
                return _event(line, message, call, line.request_session_id or line.session_id or name, thread)
        return None

    def _call(self, line: LogLine, message: Message, thread: str) -> LatestCall | None:
        """A message has a line for each content block. A later one matters only if its usage has moved on."""
        usage, last = scrub(message.usage or {}), self.latest.get(thread)
        identity = f"{line.request_id}/{message.id}" if line.request_id or message.id else ""
        if last and identity and identity == last.id:
            if usage == last.usage:
                return None
            last.usage = usage
            return last
        timestamp = line.timestamp if isinstance(line.timestamp, str | int | float) else None
        call = self.latest[thread] = LatestCall(identity, timestamp, thread in self.compacted, usage)
        self.compacted.discard(thread)
        return call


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
    return "/".join(("claude", session, *(str(usage.get(name) or 0) for name in _COUNTS)))

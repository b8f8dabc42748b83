"""Claude Code's transcripts."""

from typing import Any

from msgspec import Struct

from ingest.calls.event import Event
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.formats.scrub import scrub
from ingest.sources.agents.line import Line
from ingest.sources.json_fields import parse
from ingest.sources.sightings import Sighting, stable_id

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


class Call(Struct, gc=False):
    id: str = ""
    timestamp: str | int | float | None = None
    compacted: bool = False
    usage: dict[str, Any] = {}


class Transcript(Struct):
    latest: dict[str, Call] = {}  # in each thread
    compacted: set[str] = set()  # the threads whose next call follows a compaction

    def read(self, line: Line, name: str) -> Sighting | None:
        thread = line.agent_id or (name.removeprefix("agent-") if name.startswith("agent-") else "")
        thread = thread or ("sidechain" if line.is_sidechain else "")
        if line.subtype == "compact_boundary":
            self.compacted.add(thread)
        elif line.message and line.type in ("assistant", None):
            message = parse(line.message, Message)
            if message.billed and (call := self._call(line, message, thread)):
                return _sighting(line, message, call, line.request_session_id or line.session_id or name, thread)
        return None

    def _call(self, line: Line, message: Message, thread: str) -> Call | None:
        """A message has a line for each content block. A later one matters only if its usage has moved on."""
        usage, last = scrub(message.usage or {}), self.latest.get(thread)
        identity = f"{line.request_id}/{message.id}" if line.request_id or message.id else ""
        if last and identity and identity == last.id:
            moved, last.usage = usage != last.usage, usage
            return last if moved else None
        timestamp = line.timestamp if isinstance(line.timestamp, str | int | float) else None
        call = self.latest[thread] = Call(identity, timestamp, thread in self.compacted, usage)
        self.compacted.discard(thread)
        return call


def _sighting(line: Line, message: Message, call: Call, session: str, thread: str) -> Sighting:
    key = message.id or ""
    event = Event(
        response={
            "id": None if line.request_id else key,  # it would outrank the request id, which is all the telemetry has
            "model": message.model,
            "usage": call.usage,
            "stop_reason": message.stop_reason,
            "diagnostics": message.diagnostics,
        },
        request_id=line.request_id or (None if key else stable_id("claude", call.timestamp, call.usage)),
        upstream_request_id=line.request_id,
        provider=_RESELLERS.get(key[:8]),
        timestamp=call.timestamp,
        streamed=True,
        session_id=session,
        thread=thread,
        compacted=call.compacted,
        tags={"service": "claude-code"},
    )
    sized = () if line.request_id else (size_key(session, call.usage),)
    # A sidechain may replay its parent's messages under new request ids.
    key = key and f"message/{session if len(key) < UNIQUE_ID_LENGTH else ''}/{key}"
    return Sighting(event, sized, copy=key) if thread or not key else Sighting(event, (key, *sized))


def size_key(session: str, usage: dict[str, Any]) -> str:
    """Behind a gateway that drops request ids, all that a transcript and the telemetry both know of a call."""
    return "/".join(("claude", session, *(str(usage.get(name) or 0) for name in _COUNTS)))

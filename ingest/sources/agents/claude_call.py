"""One call as Claude Code logs it, and the event that it gives."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from msgspec import Struct

from ingest.calls.event import LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.sources.agents.claude_keys import input_key, message_key, session_key, size_key
from ingest.sources.agents.claude_message import input_of
from ingest.sources.labels import stable_id

SERVICE = "claude-code"
_RESELLERS = {"msg_bdrk": "aws", "msg_vrtx": "vertex"}


class Place(StrEnum):
    """Where a call was found."""

    TRANSCRIPT = "transcript"  # its own thread's
    COPY = "copy"  # the transcript of a fork or a resumed session
    PROGRESS = "progress"  # its parent's transcript, as a subagent's progress
    OUTPUT = "output"  # what `claude -p` printed


class Call(Struct, omit_defaults=True, gc=False):
    place: Place = Place.TRANSCRIPT
    session: str = ""
    thread: str = ""
    request_id: str = ""
    message_id: str = ""
    timestamp: str | int | float | None = None
    model: str | None = None
    usage: dict[str, Any] = {}
    stop_reason: str | None = None
    miss_reason: str = ""
    finished: bool = False
    compacted: bool = False
    signals: set[str] = set()
    shape: str = ""  # a hash of its system prompt and tools
    opens_session: bool = False
    shares_id: bool = False  # a relay gave its message id to other calls too

    @property
    def provider(self) -> str | None:
        return _RESELLERS.get(self.message_id[:8])

    def event(self) -> LoggedEvent:
        is_placeholder = bool(self.usage) and not self.finished
        return LoggedEvent(
            response={
                "id": None if self.request_id else self.message_id,  # the telemetry has only the request id
                "model": self.model,
                "usage": self.usage,
                "stop_reason": self.stop_reason,
                "diagnostics": {"cache_miss_reason": {"type": self.miss_reason}} if self.miss_reason else None,
            },
            request_id=self.request_id or self._made_up_id(),
            upstream_request_id=self.request_id or None,
            provider=self.provider,
            timestamp=self.timestamp,
            status="incomplete" if is_placeholder else None,
            streamed=True,
            session_id=self.session,
            thread=self.thread,
            compacted=self.compacted,
            signals=tuple(self.signals),
            fingerprint={"system_or_tools": self.shape} if self.shape else None,
            tags={"service": SERVICE},
            keys=(*self._message_keys(), *self._other_keys()),
            # The thread's own transcript knows at least as much, and has the time of the first block.
            overstates_output=is_placeholder and self.place in (Place.PROGRESS, Place.OUTPUT),
        )

    def _made_up_id(self) -> str | None:
        if not self.message_id:
            return stable_id("claude", self.timestamp, self.usage)
        if self.shares_id and len(self.message_id) >= UNIQUE_ID_LENGTH:  # a short one never names a call alone
            return stable_id("claude", self.message_id, self.thread, self.timestamp or input_of(self.usage))
        return None

    def _message_keys(self) -> Iterator[Key]:
        """A sidechain may replay its parent's messages under new request ids, and a fork copies them."""
        if not self.message_id:
            return
        name = message_key(self.session, self.message_id)
        if self.shares_id:
            yield Key(Role.SHARED, name)
            name = f"{name}/{self.timestamp}/{input_of(self.usage)}"
        is_original = self.place is Place.TRANSCRIPT and not self.thread and self.usage
        yield Key(Role.ORIGINAL if is_original else Role.DUPLICATE, name)

    def _other_keys(self) -> Iterator[Key]:
        if self.opens_session:
            yield Key(Role.ORIGINAL, session_key("output" if self.place is Place.OUTPUT else "calls", self.session))
        if self.request_id or not self.usage:
            return
        if self.place is Place.OUTPUT:
            yield Key(Role.LOOKALIKE, input_key("telemetry", self.session, self.usage))
            return
        yield Key(Role.ORIGINAL, size_key(self.session, self.usage))
        if not self.finished:
            yield Key(Role.ORIGINAL, input_key("transcript", self.session, self.usage))
        if self.thread:
            role = Role.LOOKALIKE if self.place is Place.PROGRESS else Role.ORIGINAL
            yield Key(role, input_key(f"subagent/{self.thread}", self.session, self.usage))

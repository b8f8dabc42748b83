"""Gemini CLI's chats: a line for each change, or in older versions one document."""

from typing import Any

from msgspec import Raw, Struct, field

from ingest.calls import signals
from ingest.calls.event import LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.sources.agents.counts import whole_number
from ingest.sources.agents.line import LogLine, refuse_unread_counts, spell_out
from ingest.sources.json_fields import parse
from ingest.sources.labels import stable_id
from ingest.times import parse_time


class Message(Struct, gc=False):
    id: Any = None
    timestamp: Any = None
    model: Any = None
    tokens: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        spell_out(self, "id", "model")


class Facts(Struct, rename="camel"):
    """What a chat says of itself, as it opens or changes."""

    session_id: Any = None
    kind: Any = None
    messages: list[Message] | None = None


class Record(Message):
    changes: Facts | None = field(name="$set", default=None)
    rewind_to: Any = field(name="$rewindTo", default=None)


class Chat(Struct, omit_defaults=True):
    session: str = ""
    thread: str = ""
    latest: Message | None = None  # the newest answer, which is written again as its tools run
    seen: set[str] = set()  # the signals since that answer

    def owns(self, line: LogLine) -> bool:
        return bool(line.project_hash or line.type == "gemini" or (self.session and not line.message))

    def read(self, line: LogLine, text: bytes | Raw, name: str) -> list[LoggedEvent]:
        if line.project_hash:
            facts = parse(text, Facts)
            self._begin(str(facts.session_id or name), facts.kind, name)
            return self._calls(facts.messages or [], name)
        refuse_unread_counts(line.usage)
        record = parse(text, Record)
        if record.rewind_to:
            self.seen.add(signals.HISTORY_TRIMMED)
        if not record.changes:
            return self._calls([Message(record.id, record.timestamp, record.model, record.tokens)], name)
        if record.changes.session_id:
            self.seen.add(signals.RESUMED)
        return self._calls(record.changes.messages or [], name)

    def _begin(self, own_id: str, kind: Any, name: str) -> None:
        """Only its folder says whose subagent a chat is, so such a file's name is `PARENT/OWN`."""
        parent = name.rpartition("/")[0]
        self.session = parent or own_id
        self.thread = own_id if parent or kind == "subagent" else ""

    def _calls(self, messages: list[Message], name: str) -> list[LoggedEvent]:
        """An answer that was later rewound was still paid for. One with no counts is the CLI's own."""
        events = []
        for message in messages:
            if not message.tokens or message == self.latest:
                continue
            events.append(self._event(message, message.tokens, self.session or name))
            if not self.latest or _time(message) > _time(self.latest):
                events[-1].signals, self.seen, self.latest = tuple(self.seen), set(), message
        return events

    def _event(self, message: Message, tokens: dict[str, Any], session: str) -> LoggedEvent:
        call_id = message.id or ""
        if len(call_id) < UNIQUE_ID_LENGTH:
            call_id = stable_id("gemini", session, call_id or (message.timestamp, tokens))
        return LoggedEvent(
            usage=tokens,
            format="gemini_cli",
            request_id=call_id,
            provider="google",
            model=message.model,
            timestamp=message.timestamp,
            streamed=True,
            session_id=session,
            thread=self.thread,
            tags={"service": "gemini-cli"},
            # The telemetry also knows the duration, the model that answered, and whether Vertex AI billed it.
            keys=(Key(Role.LOOKALIKE, size_key(session, tokens.get("input"), tokens.get("output"))),),
        )


def size_key(session: str, input_tokens: object, output_tokens: object) -> str:
    """All that a chat and the telemetry both know of a call: a chat may date it when its tools have finished."""
    return f"gemini/{session}/{whole_number(input_tokens) or 0}/{whole_number(output_tokens) or 0}"


def _time(message: Message) -> int:
    return parse_time(message.timestamp) or 0

"""opencode's messages, in the shape of `opencode export`: a session as `info`, and its `messages`."""

from typing import Any

from msgspec import Raw, Struct, field

from ingest.calls.event import EventError, LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.sources.agents.line import LogLine, spell_out
from ingest.sources.agents.opencode_counts import counts_of, has_counts, separate, version_of
from ingest.sources.json_fields import parse
from ingest.sources.labels import stable_id
from ingest.times import parse_time

_PROVIDERS = {"google-vertex-anthropic": "vertex"}
_ABORTED = ("MessageAbortedError", "aborted")


class Times(Struct):
    created: Any = None
    streamed: Any = None  # when the answer ended, from version 2 on
    completed: Any = None  # when its tools had run too


class Part(Struct):
    type: Any = None
    tokens: Any = None


class Message(Struct):
    """Version 1 has a message's fields under `info`, beside its `parts`. Version 2 has them at the top."""

    info: "Message | None" = None
    parts: list[Part] | None = None
    id: Any = None
    session_id: Any = field(name="sessionID", default=None)
    role: Any = None
    type: Any = None  # version 2's name for the role
    provider_id: Any = field(name="providerID", default=None)
    model_id: Any = field(name="modelID", default=None)
    model: Any = None  # version 2's object for those two
    time: Times = field(default_factory=Times)
    tokens: dict[str, Any] | None = None
    finish: Any = None
    error: Any = None
    summary: Any = None
    metadata: Raw = Raw()

    def __post_init__(self) -> None:
        if isinstance(self.model, dict):
            self.provider_id = self.provider_id or self.model.get("providerID")
            self.model_id = self.model_id or self.model.get("id")
        spell_out(self, "id", "session_id", "provider_id", "model_id")

    @property
    def is_answer(self) -> bool:
        return bool(self.tokens) or self.role == "assistant" or self.type in ("assistant", "compaction")

    @property
    def compacts(self) -> bool:
        return self.summary is True or self.type == "compaction"


class Session(Struct):
    id: Any = None
    parent_id: Any = field(name="parentID", default=None)
    version: Any = None

    def __post_init__(self) -> None:
        spell_out(self, "id", "parent_id")


class Export(Struct):
    info: Session
    messages: list[Message]


class Sessions(Struct, omit_defaults=True):
    compacted: set[str] = set()  # those that have made no call since their summary

    def owns(self, line: LogLine) -> bool:
        return bool((line.info and line.messages) or (line.role and line.opencode_session_id))

    def read(self, line: LogLine, text: bytes | Raw) -> list[LoggedEvent]:
        export = Export(Session(), [parse(text, Message)]) if line.role else parse(text, Export)
        return [event for entry in export.messages for event in self._calls(entry, export.info)]

    def _calls(self, entry: Message, session: Session) -> list[LoggedEvent]:
        message = entry.info or entry
        message.id, message.type = message.id or entry.id, message.type or entry.type
        if not message.is_answer:
            return []
        if message.role and message.metadata and not message.tokens:
            raise EventError("this message is from before opencode 0.3, so its token counts were not read")
        own_session = session.id or message.session_id or ""
        events = _events(message, _steps(message, entry.parts or []), session)
        for event in events:
            event.session_id = session.parent_id or own_session
            event.thread = own_session if session.parent_id else ""
        if events and events[0].usage and message.compacts:
            self.compacted.add(own_session)
            for event in events:  # a summary has a prompt of its own
                event.thread = f"{event.thread} compaction".strip()
        elif events and events[0].usage and own_session in self.compacted:
            self.compacted.remove(own_session)
            events[0].compacted = True
        return events


def _steps(message: Message, parts: list[Part]) -> list[dict[str, Any]]:
    """The counts of each call. Where a message made several, its own counts are only those of the last."""
    steps = [part.tokens for part in parts if part.type == "step-finish" and has_counts(part.tokens)]
    return steps or _own_counts(message)


def _own_counts(message: Message) -> list[dict[str, Any]]:
    """A message begins with counts of zero, and keeps them if it failed or its provider gave none."""
    if message.tokens and has_counts(message.tokens):
        return [message.tokens]
    return [{}] if message.error or message.finish in ("stop", "length") else []


def _events(message: Message, steps: list[dict[str, Any]], session: Session) -> list[LoggedEvent]:
    created, provider = parse_time(message.time.created), message.provider_id or ""
    call_id = message.id or stable_id("opencode", created, message.model_id)
    version = version_of(session.version if message.role else "2.0.0", created)
    events = []
    for number, tokens in enumerate(steps, 1):
        # A fork copies its messages under new and larger ids, with the same times and counts.
        same_call = stable_id("opencode", created or call_id, message.model_id, counts_of(tokens))
        event = LoggedEvent(
            usage=separate(tokens, version, provider) if tokens else {},
            format="opencode",
            request_id=call_id if number == len(steps) else f"{call_id}/{number}",
            provider=_PROVIDERS.get(provider, provider),
            model=message.model_id,
            timestamp=created and created + number - 1,  # which keeps the steps in order
            latency_ms=_latency_ms(message) if len(steps) == 1 else None,
            status=None if tokens else _status_without_counts(message.error),
            streamed=True,
            tags={"service": "opencode"},
            keys=(Key(Role.DUPLICATE, same_call),),
        )
        events.append(event)
    return events


def _latency_ms(message: Message) -> float | None:
    time = message.time
    ended = time.streamed or (time.completed if message.finish in ("stop", "length") else None)
    start, end = parse_time(time.created), parse_time(ended)
    return (end - start) / 1000 if start and end and 0 <= end - start < 10**12 else None


def _status_without_counts(error: Any) -> str | None:
    match error:
        case {"name": kind} | {"type": kind} if kind in _ABORTED:
            return "incomplete"
    return "error" if error else None

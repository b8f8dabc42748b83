"""Turns the lines of one Claude Code thread into calls. An answer has a line for each of its content blocks."""

from contextlib import suppress

from msgspec import Struct, field

from ingest.calls.event import EventError
from ingest.formats.scrub import scrub
from ingest.sources.agents.claude_call import Call, Place
from ingest.sources.agents.claude_message import SYNTHETIC, Message, input_of
from ingest.sources.agents.claude_signals import Watcher
from ingest.sources.agents.line import LogLine
from ingest.sources.json_fields import parse


class Thread(Struct, omit_defaults=True):
    name: str = ""
    latest: Call = field(default_factory=Call)
    compacted: bool = False  # since its latest call
    replied_to: bool = False  # a prompt or a tool's result has followed the latest call's last line
    watcher: Watcher = field(default_factory=Watcher)

    def read(self, line: LogLine, session: str, place: Place) -> list[Call]:
        """Returns the calls that the line tells something new about."""
        if line.subtype == "compact_boundary":
            self.compacted = True
        elif not line.message:
            self.watcher.read_notice(line)
        elif line.type == "user":
            self.replied_to = True
            with suppress(EventError):
                self.watcher.read_user(line, parse(line.message, Message))
        elif line.type in ("assistant", None):
            return self._read_answer(line, parse(line.message, Message), session, place)
        return []

    def _read_answer(self, line: LogLine, message: Message, session: str, place: Place) -> list[Call]:
        if message.model == SYNTHETIC:
            self.watcher.read_synthetic(line)
            return []
        if not message.has_counts:
            # After a compaction, and in a fork, Claude Code carries messages over with their counts zeroed.
            is_carried_over = self.compacted or place is Place.COPY
            is_call = message.model and (message.id or line.request_id) and not is_carried_over
            return [self._new_call(line, message, session, place)] if is_call else []
        news = [] if self._continues(line, message) else self._begin(self._new_call(line, message, session, place))
        self.replied_to = False
        self.watcher.count_blocks(message)
        call = self.latest
        usage = call.usage if message.usage == call.usage else scrub(message.usage or {})
        if usage == call.usage and (call.finished or not message.stop_reason):
            return news
        call.signals |= self.watcher.read_answer(line, message)
        call.finished = call.finished or message.is_finished(line.version, call.usage)
        call.usage = usage
        call.model, call.stop_reason, call.miss_reason = message.model, message.stop_reason, message.miss_reason
        return [*news, call]

    def _continues(self, line: LogLine, message: Message) -> bool:
        """Whether the line is another block of the latest answer."""
        call, ids = self.latest, (line.request_id or "", message.id or "")
        if not any(ids) or ids != (call.request_id, call.message_id):
            return False
        if line.request_id:
            return True
        # Some relays give every answer one id. An answer's input can change too, but only with its last count.
        usage = message.usage or {}
        if input_of(usage) == input_of(call.usage):
            other_output = usage.get("output_tokens") != call.usage.get("output_tokens")
            return not (other_output and call.stop_reason and message.stop_reason and self.replied_to)
        if call.stop_reason or not message.is_finished(line.version, call.usage):
            return False
        return not (self.replied_to and (call.finished or call.shares_id or input_of(call.usage)))

    def _new_call(self, line: LogLine, message: Message, session: str, place: Place) -> Call:
        timestamp = line.timestamp if isinstance(line.timestamp, str | int | float) else None
        call = Call(place, session, self.name, line.request_id or "", message.id or "", timestamp, message.model)
        call.shape = self.watcher.shapes.get(str(line.request_ref), "")
        return call

    def _begin(self, call: Call) -> list[Call]:
        """Returns the call before it, if only now that one turns out to share its message id."""
        before, self.latest = self.latest, call
        call.compacted, self.compacted = self.compacted, False
        call.signals = self.watcher.begin_call()
        if not self.name and call.place is not Place.COPY:
            call.opens_session = (call.session, call.place) != (before.session, before.place)
        call.shares_id = bool(call.message_id) and call.message_id == before.message_id
        if call.shares_id and not before.shares_id:
            before.shares_id = True
            return [before]
        return []

"""Codex's rollouts."""

from typing import Any

from msgspec import Raw, Struct, field

from ingest.calls import signals
from ingest.calls.event import EventError, LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.sources.agents.codex_signals import Watcher
from ingest.sources.agents.counts import Counts, counts_in
from ingest.sources.agents.line import LogLine, refuse_unread_counts, spell_out
from ingest.sources.json_fields import parse
from ingest.sources.labels import stable_id
from ingest.times import parse_time

BURST_MICROSECONDS = 1_000_000  # copied lines are written closer together than any real calls
MAX_UNPAIRED = 100
_SIZE = ("input_tokens", "cached_input_tokens", "output_tokens")


class Kind(Struct):
    type: Any = None
    usage: Raw = Raw()


class Info(Struct):
    total_token_usage: dict[str, Any] | None = None
    last_token_usage: dict[str, Any] | None = None


class Settings(Struct):
    model: str | None = None
    service_tier: str | None = None


class Payload(Settings):
    id: Any = None
    session_id: Any = None
    thread_id: Any = None
    turn_id: Any = None
    response_id: Any = None
    forked_from_id: Any = None
    parent_thread_id: Any = None
    model_provider: str | None = None
    source: Any = None
    history_base: Any = None
    effort: Any = None
    personality: Any = None
    collaboration_mode: Any = None
    thread_settings: Settings | None = None
    info: Info | None = None
    usage: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        spell_out(self, "id", "session_id", "thread_id", "turn_id", "response_id", "forked_from_id", "parent_thread_id")


class Rollout(Struct):
    id: str = ""
    session: str = ""
    parent: str = ""  # the thread that it was forked or spawned from
    provider: str = "openai"
    model: str = ""
    tier: str = ""
    options: str = ""  # a hash of the other settings that shape the prompt
    watcher: Watcher = field(default_factory=Watcher)
    compacted: bool = False
    total: Counts = {}
    unpaired: list[tuple[str, tuple[int, ...]]] = []  # the calls that only one kind of line has given so far
    recorded: bool = False  # a record gave the last call, so the next `token_count` repeats it
    only_records: bool = False
    inherited: bool | None = None  # whether this turn is the parent's, if its id tells
    copying_at: int = 0  # the time of the last line, for as long as the parent's history may be being copied

    def read(self, line: LogLine, name: str) -> LoggedEvent | None:
        kind = _kind_of(line)
        self.watcher.read_notice(kind)
        if kind == "compacted":
            self.compacted = True
        if kind not in _READ:
            return None
        payload, time = parse(line.payload, Payload), parse_time(line.timestamp) or 0
        if self.copying_at:
            self.copying_at = max(time, self.copying_at) if time < self.copying_at + BURST_MICROSECONDS else 0
        if kind == "session_meta":
            self._begin(payload, time)
        elif kind == "token_usage_record":
            return self._record(payload, line, name)
        elif kind == "token_count":
            return self._count(payload.info or Info(), line, name)
        else:
            self._turn(payload)
        if kind == "turn_context":
            self.options = _options(payload)
        return None

    def _begin(self, meta: Payload, time: int) -> None:
        if self.id:
            if meta.id == self.id:
                self.watcher.seen.add(signals.RESUMED)
            else:  # a copy of an ancestor's, which comes before its history
                self.parent, self.copying_at = self.parent or meta.id or "", time
            return
        spawner = meta.parent_thread_id
        match meta.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                spawner = parent
        self.id, self.provider = meta.id or "", meta.model_provider or self.provider
        self.session = next((other for other in (meta.session_id, spawner) if other and other != self.id), self.id)
        self.parent = meta.forked_from_id or spawner or ""
        self.copying_at = time if self.parent else 0
        self.only_records = bool(meta.history_base)  # its first `token_count` may restate a call in the parent's file

    def _turn(self, turn: Payload) -> None:
        settings = turn.thread_settings or turn
        self.model = settings.model or self.model
        if turn.thread_settings or turn.service_tier:
            self.tier = settings.service_tier or ""
        if self.parent and turn.turn_id:
            began, born = _time_in(turn.turn_id), _time_in(self.id)
            self.inherited = began < born if began and born else None

    def _record(self, record: Payload, line: LogLine, name: str) -> LoggedEvent | None:
        usage = _counts_of_call(record.usage)
        if not usage or self._pair("count", usage):
            return None
        self.recorded = True
        self._leave_unpaired("record", usage)
        knows_thread = record.thread_id and self.id
        is_copied = record.thread_id != self.id if knows_thread else self._replaying
        if is_copied:
            return None
        call_id = record.response_id or stable_id("codex", self.id or name, line.timestamp, usage)
        event = self._event(call_id, record.usage or {}, line, name, record.model)
        if len(call_id) < UNIQUE_ID_LENGTH:  # a copy has another time, so that cannot tell reused ids apart
            event.request_id = stable_id("codex", call_id, usage)
        return event

    def _count(self, info: Info, line: LogLine, name: str) -> LoggedEvent | None:
        """`token_count` is written again whenever anything changes, so only a new running total is a call."""
        total, before = counts_in(info.total_token_usage), self.total
        if total and total == before:
            return None
        self.total = total or before
        usage = _counts_of_call(info.last_token_usage) or _difference(total, before)
        if not any(_size(usage)):
            return None
        repeats = self._pair("record", usage) or self.recorded
        self.recorded = False
        if repeats or self.only_records or self._replaying:
            return None
        self._leave_unpaired("count", usage)
        thread = self.id or name
        call_id = stable_id("codex", thread, line.timestamp, total, usage)
        event = self._event(call_id, (info.last_token_usage or {}) | usage, line, name)
        if total:
            event.keys = (Key(Role.ORIGINAL, _key(thread, total)),)
            if self.parent and self.inherited is None:
                # Only the clock says that the copying is over, so the parent's own file has the last word.
                event.keys += (Key(Role.DUPLICATE, _key(self.parent, total)),)
        return event

    def _pair(self, kind: str, usage: Counts) -> bool:
        """Whether a line of that kind has given this call already."""
        call = (kind, _size(usage))
        if call not in self.unpaired:
            return False
        self.unpaired.remove(call)
        return True

    def _leave_unpaired(self, kind: str, usage: Counts) -> None:
        self.unpaired = [*self.unpaired[-MAX_UNPAIRED:], (kind, _size(usage))]

    @property
    def _replaying(self) -> bool:
        return bool(self.copying_at) if self.inherited is None else self.inherited

    def _event(
        self, call_id: str, usage: dict[str, Any], line: LogLine, name: str, model: str | None = None
    ) -> LoggedEvent:
        compacted, self.compacted = self.compacted, False
        settings = f"{model or self.model}/{self.tier or 'default'}/{self.options}"
        return LoggedEvent(
            response={"id": call_id, "usage": usage},
            format="codex",
            provider=self.provider,
            model=model or self.model,
            service_tier=self.tier,
            timestamp=line.timestamp,
            streamed=True,
            session_id=self.session or name,
            thread="" if self.session == self.id else self.id,
            compacted=compacted,
            signals=self.watcher.read_call(counts_in(usage), settings),
            tags={"service": "codex"},
        )


_READ = ("session_meta", "turn_context", "task_started", "thread_settings_applied", "token_count", "token_usage_record")


def _kind_of(line: LogLine) -> Any:
    if line.type != "event_msg":
        if line.type not in (*_READ, "response_item", "compacted"):
            refuse_unread_counts(line.payload)
        return line.type
    event = parse(line.payload, Kind)
    if event.type not in _READ:
        refuse_unread_counts(event.usage)
    return event.type


def _options(turn: Payload) -> str:
    mode = turn.collaboration_mode.get("mode") if isinstance(turn.collaboration_mode, dict) else None
    return stable_id("options", turn.effort, turn.personality, mode)


def _time_in(uuid: str) -> str:
    """A version 7 UUID begins with its time."""
    return uuid[:13] if uuid[13:15] == "-7" else ""


def _counts_of_call(usage: dict[str, Any] | None) -> Counts:
    """After a compaction Codex writes a usage with only `total_tokens`, an estimate of the context."""
    counts = counts_in(usage)
    given = {name for name, count in (usage or {}).items() if count and name != "total_tokens"}
    unread = given.intersection(_SIZE) - counts.keys() if any(_size(counts)) else given
    if unread:
        raise EventError(f"usage: {', '.join(_SIZE)} must be whole numbers, so this call was not read")
    return counts


def _size(usage: Counts) -> tuple[int, ...]:
    return tuple(usage.get(name) or 0 for name in _SIZE)


def _difference(total: Counts, before: Counts) -> Counts:
    """A total that falls has started again."""
    restarted = _size(total) < _size(before)
    return {name: count - (0 if restarted else before.get(name) or 0) for name, count in total.items()}


def _key(thread: str, total: Counts) -> str:
    return f"codex/{thread}/{_size(total)}"

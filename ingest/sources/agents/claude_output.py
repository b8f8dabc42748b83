"""What `claude -p` prints as `json` or `stream-json`.

Its answers carry placeholder output counts and leave some calls out. Only a run's `result` has the true totals.
"""

from typing import Any

from msgspec import Raw, Struct, field, structs

from ingest.calls.event import EventError, LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.formats.scrub import scrub
from ingest.sources.agents import claude_totals as totals
from ingest.sources.agents.claude_call import SERVICE, Call, Place
from ingest.sources.agents.claude_code import Transcript
from ingest.sources.agents.claude_keys import session_key
from ingest.sources.agents.claude_message import input_of
from ingest.sources.agents.claude_totals import Totals
from ingest.sources.agents.line import LogLine, refuse_unread_counts, spell_out
from ingest.sources.json_fields import parse
from ingest.sources.labels import stable_id

TOTAL_THREAD = "run total"
MAX_UNFINISHED = 20
_SETTINGS = ("service_tier", "speed", "inference_geo")
ByModel = dict[str, Totals]


class OutputLine(Struct, gc=False):
    """The fields that a transcript's line spells another way, or lacks."""

    request_id: Any = None
    agent_id: Any = None
    parent_tool_use_id: Any = None
    uuid: Any = None
    written_at: Any = None
    model: str | None = None
    claude_code_version: str | None = None
    result_index: Any = None
    usage: dict[str, Any] | None = None
    model_usage: dict[str, dict[str, Any]] | None = field(name="modelUsage", default=None)
    model_usage_since_last_result: dict[str, dict[str, Any]] | None = None

    def __post_init__(self) -> None:
        spell_out(self, "request_id", "agent_id", "parent_tool_use_id")


class Shown(Struct):
    """The calls of one model that a run has printed."""

    total: Totals = {}
    in_main_thread: Totals = {}
    unfinished: list[Call] = []  # the latest few, since all that matters is whether there is only one

    def add(self, call: Call, before: dict[str, Any]) -> None:
        """`before` is the usage that the call was last added with."""
        added = totals.minus(totals.from_usage(call.usage), totals.from_usage(before))
        self.total = totals.plus(self.total, added)
        if not call.thread:
            self.in_main_thread = totals.plus(self.in_main_thread, added)
        if before:
            self.unfinished = [other for other in self.unfinished if not _is_same(other, call)]
        if not call.finished:
            self.unfinished = [*self.unfinished[-MAX_UNFINISHED:], structs.replace(call)]


class Output(Struct):
    session: str = ""
    version: str | None = None
    model: str = ""  # of the main thread
    transcript: Transcript = field(default_factory=Transcript)
    shown: dict[str, Shown] = {}  # since the last result
    last_totals: ByModel = {}  # the last result's `modelUsage`

    def read(self, line: LogLine, text: bytes | Raw) -> list[LoggedEvent]:
        if line.output_session_id and line.output_session_id != self.session:  # several runs in one file
            self.session, self.transcript, self.shown, self.last_totals = line.output_session_id, Transcript(), {}, {}
        if line.type not in ("system", "user", "assistant", "result"):
            refuse_unread_counts(line.usage, line.message)
            return []
        extra = parse(text, OutputLine)
        if line.type == "result":
            return self._read_result(extra)
        if line.subtype == "init":
            self.model, self.version = extra.model or "", extra.claude_code_version
        line.request_id, line.version = extra.request_id, self.version
        thread = extra.agent_id or extra.parent_tool_use_id or ""
        latest = self.transcript.threads[thread].latest if thread in self.transcript.threads else Call()
        before = latest.usage
        calls = self.transcript.read_in_thread(line, thread, self.session, Place.OUTPUT)
        for call in calls:
            self.shown.setdefault(call.model or "", Shown()).add(call, before if call is latest else {})
        return [call.event() for call in calls]

    def _read_result(self, result: OutputLine) -> list[LoggedEvent]:
        if result.usage is None and result.model_usage is None:
            raise EventError("this result has no token counts. Import the session's transcript.")
        usage = scrub(result.usage or {})
        shown, self.shown = self.shown, {}
        main, whole = totals.from_usage(usage), _by_model(result.model_usage)
        run = self._totals_of_run(result, main, whole, bool(shown))
        self.last_totals = whole
        if run is None and whole and not shown:
            return self._session_totals(result, usage, whole)
        if not run:  # `usage` has only the main thread's calls
            shown = {model: _main_thread_of(calls) for model, calls in shown.items() if calls.in_main_thread}
            run = {self.model or next(iter(shown), ""): main}
        events = []
        for model, calls in _match(shown, run).items():
            if event := self._rest(result, model, _detailed(run[model], main), calls, usage):
                events.append(event)
        return events

    def _totals_of_run(self, result: OutputLine, main: Totals, whole: ByModel, shows_calls: bool) -> ByModel | None:
        """What the run used of each model. `None` if that cannot be told from what the session's earlier runs did."""
        if result.model_usage_since_last_result is not None:
            return _by_model(result.model_usage_since_last_result)
        spans_session = result.result_index is not None  # the versions that write it carry totals over a resume
        if spans_session and not shows_calls:
            return None
        if self.last_totals:  # later results of one process include the earlier ones
            added = {model: totals.minus(whole[model], self.last_totals.get(model, {})) for model in whole}
            if sum(map(input_of, added.values())) >= input_of(main) and whole.keys() >= self.last_totals.keys():
                return added
        is_first_run = any(totals.size(total) == totals.size(main) for total in whole.values())
        return None if spans_session and not is_first_run else whole

    def _session_totals(self, result: OutputLine, usage: dict[str, Any], whole: ByModel) -> list[LoggedEvent]:
        """Each run reports them under the same ids, so the latest, which is the largest, stands."""
        events = []
        for model, total in whole.items():
            if any(totals.size(total)):
                event = self._total(model, total, usage, result.written_at, stable_id("claude", self.session, model))
                event.keys += (Key(Role.LOOKALIKE, session_key("output", self.session)),)
                events.append(event)
        return events

    def _rest(
        self, result: OutputLine, model: str, total: Totals, shown: list[Shown], usage: dict[str, Any]
    ) -> LoggedEvent | None:
        """What the run used of a model beyond its printed calls."""
        rest, unfinished = total, [call for calls in shown for call in calls.unfinished]
        for calls in shown:
            rest = totals.minus(rest, calls.total)
        if len(unfinished) == 1 and not input_of(rest):
            (call,) = unfinished
            call.usage = call.usage | totals.to_usage(totals.plus(totals.from_usage(call.usage), rest))
            call.usage |= {} if call.thread else _settings(usage)
            call.finished = True
            return call.event()
        if not any(totals.size(rest)):
            return None
        latest = self.transcript.threads[""].latest if "" in self.transcript.threads else Call()
        name = stable_id("claude", self.session, result.uuid or latest.message_id, model, total)
        event = self._total(model, rest, usage, result.written_at or latest.timestamp, name)
        event.provider = latest.provider
        return event

    def _total(self, model: str, total: Totals, usage: dict[str, Any], time: Any, name: str) -> LoggedEvent:
        settings = _settings(usage)
        if "opus" not in model:  # the others have no fast mode, and run as usual beside it
            settings.pop("speed", None)
        return LoggedEvent(
            usage=totals.to_usage(total) | settings | {"run_total": True},
            format="claude_code",
            request_id=name,
            model=model.partition("[")[0],  # `[1m]` only asks for the long context window
            timestamp=time,
            streamed=True,
            session_id=self.session,
            thread=TOTAL_THREAD,
            tags={"service": SERVICE},
            keys=(Key(Role.LOOKALIKE, session_key("calls", self.session)),),
        )


def _is_same(a: Call, b: Call) -> bool:
    return (a.thread, a.request_id, a.message_id, a.timestamp) == (b.thread, b.request_id, b.message_id, b.timestamp)


def _by_model(model_usage: dict[str, dict[str, Any]] | None) -> ByModel:
    return {model: totals.from_model_usage(scrub(entry)) for model, entry in (model_usage or {}).items()}


def _settings(usage: dict[str, Any]) -> dict[str, Any]:
    return {name: usage[name] for name in _SETTINGS if usage.get(name)}


def _detailed(total: Totals, main: Totals) -> Totals:
    """In older versions, only the main thread's `usage` has the lifetimes of its writes."""
    return main | total if totals.size(total) == totals.size(main) else total


def _main_thread_of(calls: Shown) -> Shown:
    if calls.total == calls.in_main_thread:
        return calls
    return Shown(calls.in_main_thread)


def _match(shown: dict[str, Shown], run: ByModel) -> dict[str, list[Shown]]:
    """The printed calls within each total. A total is under the name that was asked for, and a call the answer's."""
    matched: dict[str, list[Shown]] = {model: [] for model in run}
    for name, calls in shown.items():
        room = {model: input_of(total) - input_of(calls.total) for model, total in run.items()}
        namesakes = [model for model in run if name in model or model.partition("[")[0] in name]
        holders = [model for model in namesakes or run if room[model] >= 0]
        if not holders:
            raise EventError("this result's totals are below those of its calls. Import the session's transcript.")
        matched[min(holders, key=room.__getitem__)].append(calls)
    return matched

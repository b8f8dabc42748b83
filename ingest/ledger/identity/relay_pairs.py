"""Which row of a relay's log is which of the user's calls. The counts need not agree, since a relay may pad them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from ingest.calls.keys import Role
from ingest.calls.relay_row import RowKind
from ingest.calls.report import Report
from ingest.ledger.identity.likeness import DISTINCTIVE_OUTPUT, plain_name
from ingest.ledger.reports import best_of, has_final_output, tokens_of

CLOCK_ERROR_MICROSECONDS = 120 * 10**6  # between a laptop and a relay, allowed where the counts are the same
LONGEST_CALL_MICROSECONDS = 30 * 60 * 10**6  # Codex dates a call by its end, and may think for many minutes
_SAME_TIME_MICROSECONDS = 5 * 10**6  # needed where they are not; a log has only whole seconds
DISTINCTIVE_INPUT = 100
_MOST_PADDING = 2  # times the user's count, past which a row with no id is taken for another call
_NEIGHBOURS = 50  # on each side in time, that a row is compared with in one round
_is_dated_id = re.compile(r"20\d{12}").match  # new-api and one-api begin a request id with its time


class Evidence(IntEnum):
    """Why a row is taken for a call, the strongest first."""

    ID = 0
    SAME_COUNTS = 1
    ONE_COUNT = 2  # the input or the output is the same
    HIGHER_COUNTS = 3
    TIME_ALONE = 4  # one of the two has no counts


def ids_of(call_id: str, reports: list[Report]) -> set[str]:
    of_duplicates = (key.name for report in reports for key in report.keys if key.role is Role.ID)
    return {call_id, *of_duplicates}.union(*(report.ids for report in reports))


def models_of(reports: list[Report]) -> set[str]:
    """A response names the model that the relay mapped the request to."""
    mapped = [report.relay.upstream_model for report in reports if report.relay]
    return {plain_name(model) for model in (*mapped, *(report.model for report in reports)) if model}


class Outline(NamedTuple):
    """What the pairing knows of a row, or of a call of the user's."""

    name: str
    ids: set[str]
    models: set[str]
    is_dated: bool
    start: int
    end: int
    input: int
    uncached_input: int
    knows_cache: bool
    output: int | None  # unknown if the call was reported before it ended
    failed: bool
    is_refund: bool

    @classmethod
    def of(cls, name: str, reports: list[Report]) -> "Outline":
        best = best_of(reports)
        timed = best_of([report for report in reports if not report.undated] or reports)
        tokens = tokens_of(best)
        return cls(
            name=name,
            ids=ids_of(name, reports),
            models=models_of(reports),
            is_dated=not timed.undated,
            start=timed.timestamp,
            end=timed.timestamp + min(1000 * (timed.latency_ms or 0), LONGEST_CALL_MICROSECONDS),
            input=tokens.input,
            uncached_input=tokens.uncached_input or 0,
            knows_cache=tokens.cache_read is not None,
            output=tokens.output if has_final_output(best) else None,
            failed=best.status == "error",
            is_refund=bool(best.relay and best.relay.kind is RowKind.REFUND),
        )

    @property
    def has_counts(self) -> bool:
        return bool(self.input or self.output)


class _Pair(NamedTuple):
    """They sort with the most likely first."""

    evidence: Evidence
    looseness: int
    token_difference: int
    start_difference: int
    row: str
    call: str


def pair(rows: list[Outline], calls: list[Outline]) -> dict[str, str]:
    """The name of each row's call. A call takes one row, so five like calls in one second stay five."""
    found: dict[str, str] = {}
    taken: set[str] = set()
    while rows and calls:
        candidates = sorted(_candidates(rows, calls))
        if not candidates:
            break
        for candidate in candidates:
            if candidate.row not in found and candidate.call not in taken:
                found[candidate.row] = candidate.call
                taken.add(candidate.call)
        rows = [row for row in rows if row.name not in found]
        calls = [call for call in calls if call.name not in taken]
    return found


def _candidates(rows: list[Outline], calls: list[Outline]) -> Iterator[_Pair]:
    by_id, by_input, by_model = defaultdict(list), defaultdict(list), defaultdict(list)
    for call in sorted(calls, key=lambda call: (call.start, call.name)):
        for name in call.ids:
            by_id[name].append(call)
        if call.is_dated:
            for size in {call.input, call.uncached_input}:
                by_input[size].append(call)
            for model in call.models or [""]:
                by_model[model].append(call)
    for row in rows:
        if with_its_id := [call for name in row.ids for call in by_id.get(name, ())]:
            yield from (_pair(Evidence.ID, row, call) for call in with_its_id)
        elif not row.is_refund:
            near = _during(row, by_input.get(row.input, []), CLOCK_ERROR_MICROSECONDS)
            for model in ("", *row.models):
                near += _during(row, by_model.get(model, []), _SAME_TIME_MICROSECONDS)
            yield from (_pair(evidence, row, call) for call in near if (evidence := _evidence(row, call)))


def _during(row: Outline, timeline: list[Outline], margin: int) -> list[Outline]:
    first, middle, last = (
        bisect_left(timeline, time, key=lambda call: call.start)
        for time in (row.start - margin, row.start, row.end + margin + 1)
    )
    return timeline[max(first, middle - _NEIGHBOURS) : min(last, middle + _NEIGHBOURS)]


def _pair(evidence: Evidence, row: Outline, call: Outline) -> _Pair:
    tokens = abs(row.input - _input_as_logged(row, call))
    if call.output is not None:
        tokens += abs((row.output or 0) - call.output)
    # A long row spans many calls. It must not take one from a short row, which has no other to turn to.
    looseness = _gap(row, call) + (row.end - row.start) // 20
    return _Pair(evidence, looseness, tokens, abs(row.start - call.start), row.name, call.name)


def _gap(row: Outline, call: Outline) -> int:
    """A transcript dates a call by a line that was written while it ran, so any time within the row's fits."""
    return max(row.start - call.start, call.start - row.end, 0)


def _input_as_logged(row: Outline, call: Outline) -> int:
    """one-api leaves Claude's cached tokens out of its count."""
    if row.knows_cache:
        return call.input
    return min(call.input, call.uncached_input, key=lambda size: abs(size - row.input))


def _evidence(row: Outline, call: Outline) -> Evidence | None:
    if row.models and call.models and row.models.isdisjoint(call.models):
        return None
    # The response then named another row. Only the very same counts outweigh that, as a relay may pass on another's id.
    names_other_row = any(map(_is_dated_id, row.ids)) and any(map(_is_dated_id, call.ids))
    if not (row.has_counts and call.has_counts):
        together = abs(row.start - call.start) <= _SAME_TIME_MICROSECONDS and not names_other_row
        return Evidence.TIME_ALONE if together and (call.failed or not row.failed) else None
    own_input, logged_output = _input_as_logged(row, call), row.output or 0
    own_output = logged_output if call.output is None else call.output
    if (row.input, logged_output) == (own_input, own_output):
        return Evidence.SAME_COUNTS
    if names_other_row or _gap(row, call) > _SAME_TIME_MICROSECONDS:
        return None
    if row.input == own_input >= DISTINCTIVE_INPUT:
        return Evidence.ONE_COUNT
    if row.output == call.output and own_output >= DISTINCTIVE_OUTPUT:
        return Evidence.ONE_COUNT if own_input / _MOST_PADDING <= row.input <= own_input * _MOST_PADDING else None
    if _is_padded(row.input, own_input) and _is_padded(logged_output, own_output):
        return Evidence.HIGHER_COUNTS
    return None


def _is_padded(logged: int, own: int) -> bool:
    return own <= logged <= own * _MOST_PADDING

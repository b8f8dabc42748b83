"""Joins two tools' reports of one call that share no id, by model, counts and time.

For example, the client and a tracer both see an embedding, whose response has no id. A call takes one report from
each source, so five such calls in one second, each seen by both, stay five.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ingest.calls.keys import Role
from ingest.calls.report import UNIQUE_ID_LENGTH, Report
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls
from ingest.ledger.locks import ProjectSettings
from ingest.ledger.reports import best_of, counts_of
from ingest.models import Project
from pricing import names

SLACK_MICROSECONDS = 2 * 10**6  # between two tools' clocks
LONGEST_CALL_MICROSECONDS = 10 * 60 * 10**6
MIXED = "mixed"
_EVENTS_API = "events"
_PROXY = "litellm"  # it may answer under an id of its own
_LOG = "log"  # it dates a call by a line that was written while the call ran


class Moment(NamedTuple):
    """When a call ran, and what any other tool would also say of it."""

    start: int
    end: int
    is_logged: bool  # `start` is only some time during the call
    input: int
    output: int | None  # unknown if the call was reported before it ended
    model: str

    @property
    def reach(self) -> tuple[int, int]:
        """The first and last time that another tool may have given the call."""
        before = LONGEST_CALL_MICROSECONDS if self.is_logged else SLACK_MICROSECONDS
        return self.start - before, self.end + SLACK_MICROSECONDS


def has_several_sources(project: ProjectSettings, arriving: dict[str, list[Report]]) -> bool:
    """Also notes these reports' sources on the project. Most projects have one, and need no look-up."""
    if project.source == MIXED:
        return True
    sources = {report.source or _EVENTS_API for reports in arriving.values() for report in reports}
    sources.update({project.source} - {""})
    source = MIXED if len(sources) > 1 else min(sources, default="")
    if source != project.source:
        Project.objects.filter(pk=project.id).update(source=source)
    return source == MIXED


def join(calls: Calls) -> None:
    new = _moments(calls, [call_id for call_id in calls.reports if call_id not in calls.stored])
    _load_alike(calls, list(new.values()))
    alike: dict[tuple[int, str], list[tuple[int, str]]] = defaultdict(list)
    moments = new | _moments(calls, [call_id for call_id in calls.stored if call_id in calls.reports])
    for call_id, moment in sorted(moments.items(), key=lambda item: (item[1].start, item[0])):
        alike[moment.input, moment.model].append((moment.start, call_id))
    for group in alike.values():
        if len(group) > 1:
            _pair_off(calls, group, moments, set(new).intersection(call_id for _, call_id in group))


def _moments(calls: Calls, call_ids: list[str]) -> dict[str, Moment]:
    """Leaves out calls with no time, and answered ones with no counts."""
    moments = {}
    for call_id in call_ids:
        dated = [report for report in calls.reports[call_id] if not report.undated]
        if not dated:
            continue
        best = best_of(dated)
        counts = counts_of(best)
        if any(counts) or best.status == "error":
            end = best.timestamp + 1000 * (best.latency_ms or 0)
            output = None if best.status == "incomplete" or best.overstates_output else counts.output
            is_logged = best.source == _LOG
            moments[call_id] = Moment(best.timestamp, end, is_logged, counts.input, output, _plain_name(best.model))
    return moments


@lru_cache(4096)
def _plain_name(model: str) -> str:
    """The same for the name that was asked for and the dated one that answered."""
    *_, plainest = names.spellings(model)
    return names.core(plainest)


def _load_alike(calls: Calls, moments: list[Moment]) -> None:
    wanted = {moment.input for moment in moments}
    found = store.inputs_between(calls.project_id, list(_merged(sorted(moment.reach for moment in moments))))
    calls.load_ids([call_id for call_id, size in found if size in wanted])


def _merged(spans: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """From spans in order, so that no request is read twice."""
    if not spans:
        return
    first, last = spans[0]
    for start, end in spans:
        if start > last:
            yield first, last
            first = start
        last = max(last, end)
    yield first, last


def _pair_off(calls: Calls, group: list[tuple[int, str]], moments: dict[str, Moment], new: set[str]) -> None:
    """`group` has the times and ids of calls with one model and one input count, in order."""
    if len({report.source for _, call_id in group for report in _own(calls.reports[call_id])}) < 2:
        return
    for _, call_id in group:
        if call_id not in new or call_id not in calls.reports:
            continue
        moment, reports = moments[call_id], _own(calls.reports[call_id])
        first, last = moment.reach
        near = group[bisect_left(group, first, key=_time) : bisect_right(group, last, key=_time)]
        others = [other for _, other in near if other != call_id and other in calls.reports]
        others.sort(key=lambda other: abs(moments[other].start - moment.start))
        repeated = (other for other in others if _is_repeat(reports, calls.reports[other]))
        same = (
            other
            for other in others
            if _agree(moment, moments[other]) and _may_be_one_call(reports, _own(calls.reports[other]))
        )
        if match := next(repeated, None) or next(same, None):
            _merge(calls, call_id, match)


def _time(item: tuple[int, str]) -> int:
    return item[0]


def _own(reports: list[Report]) -> list[Report]:
    return [report for report in reports if not report.only_labels]


def _is_repeat(reports: list[Report], others: list[Report]) -> bool:
    """Whether these reports joined the other call before."""
    known = {(other.source, other.request_id, other.response_id, other.timestamp) for other in others}
    return any(r.ids and (r.source, r.request_id, r.response_id, r.timestamp) in known for r in reports)


def _agree(a: Moment, b: Moment) -> bool:
    if a.output != b.output and None not in (a.output, b.output):
        return False
    if a.is_logged:
        a, b = b, a
    last = a.end if b.is_logged else a.start
    return a.start - SLACK_MICROSECONDS <= b.start <= last + SLACK_MICROSECONDS


def _may_be_one_call(ours: list[Report], theirs: list[Report]) -> bool:
    """Not if one tool saw both, or if the provider gave them different ids."""
    if not {report.source for report in ours}.isdisjoint(report.source for report in theirs):
        return False
    if _response_ids(ours) and _response_ids(theirs):
        return False
    upstream_ids = [{report.upstream_request_id for report in reports} - {""} for reports in (ours, theirs)]
    return not all(upstream_ids) or bool(set.intersection(*upstream_ids))


def _response_ids(reports: list[Report]) -> set[str]:
    trusted = (report for report in reports if report.source != _PROXY and not report.holds(Role.REUSED_ID))
    return {report.response_id for report in trusted if len(report.response_id) >= UNIQUE_ID_LENGTH}


def _merge(calls: Calls, *call_ids: str) -> None:
    """The same id stays whichever came first: a provider's, if there is one."""
    staying, leaving = sorted(call_ids, key=lambda id: (id not in _response_ids(calls.reports[id]), id))
    calls.add(staying, calls.reports.pop(leaving))

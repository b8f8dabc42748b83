"""Joins two tools' reports of one call that share no id, by model, counts and time.

For example, the client and a tracer both see an embedding, whose response has no id. A call takes one report from
each source, so five such calls in one second, each seen by both, stay five.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import structs

from ingest.calls.keys import Key, Role
from ingest.calls.relay_row import RELAY
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls
from ingest.ledger.identity.likeness import EVENTS_API, Likeness, may_be_one_call
from ingest.ledger.locks import ProjectSettings
from ingest.ledger.reports import counts_of, sources_in
from ingest.models import Project

MIXED = "mixed"
_NEIGHBOURS = 20  # on each side in time, among the calls of one input size that some other sources saw

Timeline = list[tuple[int, str]]  # start times and call ids, in order


def note_sources(project: ProjectSettings, arriving: dict[str, list[Report]]) -> str:
    """Saves and returns the project's only source, or `MIXED`. Most have one, and need nothing else in this module."""
    if project.source == MIXED:
        return MIXED
    sources = {report.source or EVENTS_API for reports in arriving.values() for report in reports}
    sources.discard(RELAY)  # its rows have a step of their own
    sources.update({project.source} - {""})
    source = MIXED if len(sources) > 1 else min(sources, default="")
    if source != project.source:
        Project.objects.filter(pk=project.id).update(source=source)
    return source


def follow_earlier_joins(calls: Calls) -> None:
    """Moves a report to the call that an earlier report under its id has joined."""
    new = [call_id for call_id in calls.reports if call_id not in calls.stored]
    for entry in store.by_key(calls.project_id, Role.JOINED, new):
        calls.load([entry])
        for role, name in entry.key_values:
            # A relay may have given the id to another call since, which would have another input.
            same = [r for r in calls.reports.get(name, ()) if role is Role.JOINED and counts_of(r).input == entry.input]
            if same and name not in calls.stored:
                calls.keep(name, [report for report in calls.reports[name] if report not in same])
                calls.add(entry.call_id, _marked_as_joined(same, name))


def join(calls: Calls) -> None:
    changed = _likenesses(calls, [call_id for call_id in calls.reports if calls.has_changed(call_id)])
    _load_alike(calls, changed.values())
    likenesses = changed | _likenesses(calls, calls.reports.keys() - changed.keys())
    timelines: dict[int, dict[frozenset[str], Timeline]] = defaultdict(lambda: defaultdict(list))
    for call_id, likeness in likenesses.items():
        insort(timelines[likeness.input][likeness.sources], (likeness.start, call_id))

    for call_id in sorted(changed, key=lambda call_id: (changed[call_id].start, call_id)):
        if call_id not in calls.reports:
            continue
        by_sources = timelines[likenesses[call_id].input]
        match = _best_match(call_id, likenesses, by_sources)
        if match:
            for either in (call_id, match):
                by_sources[likenesses[either].sources].remove((likenesses[either].start, either))
            staying = _merge(calls, likenesses, call_id, match)
            likenesses |= _likenesses(calls, [staying])
            joined = likenesses[staying]
            insort(timelines[joined.input][joined.sources], (joined.start, staying))


def _likenesses(calls: Calls, call_ids: Iterable[str]) -> dict[str, Likeness]:
    found = ((call_id, Likeness.of(calls.reports[call_id])) for call_id in call_ids)
    return {call_id: likeness for call_id, likeness in found if likeness}


def _load_alike(calls: Calls, likenesses: Iterable[Likeness]) -> None:
    """Brings in the stored calls of the same size and time that other sources saw."""
    wanted, reaches = defaultdict(set), []
    for likeness in likenesses:
        wanted[likeness.input].add(likeness.sources)
        reaches.append(likeness.reach)
    calls.load_ids(
        call_id
        for call_id, size, reports in store.reports_between(calls.project_id, list(without_overlaps(reaches)))
        if any(sources.isdisjoint(sources_in(reports)) for sources in wanted.get(size, ()))
    )


def without_overlaps(spans: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The same times, in spans that read no request twice."""
    if not spans:
        return
    first, last = min(spans)
    for start, end in sorted(spans):
        if start > last:
            yield first, last
            first = start
        last = max(last, end)
    yield first, last


def _best_match(call_id: str, likenesses: dict[str, Likeness], by_sources: dict[frozenset[str], Timeline]) -> str:
    """The nearest in time of the calls that may be this one, if there is any."""
    ours = likenesses[call_id]
    near = chain.from_iterable(
        _around(timeline, ours.start) for sources, timeline in by_sources.items() if sources.isdisjoint(ours.sources)
    )
    in_order = sorted(near, key=lambda item: abs(item[0] - ours.start))
    return next((other for _, other in in_order if may_be_one_call(ours, likenesses[other])), "")


def _around(timeline: Timeline, time: int) -> Timeline:
    middle = bisect_left(timeline, (time, ""))
    return timeline[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS]


def _merge(calls: Calls, likenesses: dict[str, Likeness], *call_ids: str) -> str:
    """Returns the id that stays, which is the same whichever came first: a provider's, or else an app's."""

    def precedence(call_id: str) -> tuple[bool, bool, str]:
        likeness = likenesses[call_id]
        return call_id not in likeness.response_ids, "" not in likeness.sources, call_id

    staying, leaving = sorted(call_ids, key=precedence)
    calls.add(staying, _marked_as_joined(calls.reports.pop(leaving), leaving))
    return staying


def _marked_as_joined(reports: list[Report], call_id: str) -> list[Report]:
    key = Key(Role.JOINED, call_id)
    return [r if r.only_labels else structs.replace(r, keys=tuple(sorted({*r.keys, key}))) for r in reports]

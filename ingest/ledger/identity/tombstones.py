"""A pruned call stays in the totals, so no later report of it may count. Its tombstones identify those reports."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ingest.calls.entry import Entry
from ingest.calls.keys import Key, Role
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.identity import reused_ids
from ingest.ledger.identity.calls import Calls
from ingest.ledger.identity.relay_pairs import CLOCK_ERROR_MICROSECONDS, Outline
from ingest.ledger.identity.request_ids import ids_to_join_by
from ingest.ledger.reports import Counts, counts_of, unpack
from ingest.models import Tombstone
from ingest.runtime import sql

_COLUMNS = ("project_id", "name", "request_id", "timestamp", "input", "output")
_FIND = f"""SELECT {sql.quoted(_COLUMNS[1:], "t.")} FROM wanted CROSS JOIN {Tombstone._meta.db_table} t
    WHERE t.project_id = (SELECT %s) AND t.name = k0"""
# For a key in each role, the roles in which a pruned call that held it was the same call.
_SAME_CALL = {
    Role.ORIGINAL: (Role.DUPLICATE, Role.LOOKALIKE),
    Role.DUPLICATE: (Role.ORIGINAL, Role.DUPLICATE),
    Role.LOOKALIKE: (Role.ORIGINAL,),
}


class Pruned(NamedTuple):
    request_id: str  # the sender's, if a response id named the call
    timestamp: int
    input: int | None
    output: int | None


def leave(entries: list[Entry]) -> None:
    """Writes the tombstones of requests that are being pruned."""
    rows = {(entry.project_id, name): _what_is_kept(entry) for entry in entries for name in _names(entry)}
    sql.insert(Tombstone, _COLUMNS, [(*key, *facts) for key, facts in rows.items()], "DO NOTHING")


def drop_replays(calls: Calls) -> None:
    """Drops the reports that come under a pruned call's id, unless that id was reused for another call."""
    arriving = [call_id for call_id in calls.reports if call_id not in calls.stored]
    for call_id, pruned in _find(calls, arriving).items():
        calls.keep(call_id, [report for report in calls.reports[call_id] if _is_another_call(report, pruned)])
        if call_id in calls.reports:
            reused_ids.split_call(calls, call_id)
    arriving = [call_id for call_id in calls.reports if call_id not in calls.stored]
    reused = _find(calls, [_key_name(Role.REUSED_ID, call_id) for call_id in arriving])
    for call_id in arriving:
        if _key_name(Role.REUSED_ID, call_id) in reused:
            reused_ids.split_call(calls, call_id)


def drop_other_reports(calls: Calls) -> None:
    """Drops the new calls that would have joined a pruned one, or been its duplicate or its original."""
    new = {call_id: reports for call_id, reports in calls.reports.items() if call_id not in calls.stored}
    shared = _shared_names(calls, new)
    signs = {call_id: list(_signs_of_pruning(call_id, reports, shared)) for call_id, reports in new.items()}
    found = _find(calls, {name for wanted in signs.values() for name, _ in wanted})
    for call_id, wanted in signs.items():
        for name, report in wanted:
            if name in found and (report is None or _is_same_call(report, found[name])):
                calls.keep(call_id, [])
                break


def drop_relay_rows(calls: Calls) -> None:
    """Drops the new rows of a relay's log whose call was pruned, with the row or with its id and counts."""
    signs = {
        row_id: {row_id, *(_response_name(name, counts_of(row)) for row in rows for name in row.ids)}
        for row_id, rows in calls.relay_rows.items()
        if row_id not in calls.holder_of_row
    }
    found = _find(calls, set().union(*signs.values()))
    for row_id, names in signs.items():
        if not names.isdisjoint(found):
            del calls.relay_rows[row_id]


def drop_rows_like_pruned_calls(calls: Calls, partners: dict[str, str]) -> None:
    """Drops the new rows that found no call, if one with their counts and time was pruned."""
    alone = calls.relay_rows.keys() - calls.holder_of_row.keys() - partners.keys()
    rows = [row for row_id in alone if (row := Outline.of(row_id, calls.relay_rows[row_id])).has_counts]
    if not rows:
        return
    first, last = min(row.start for row in rows), max(row.end for row in rows)
    pruned = Tombstone.objects.filter(
        project_id=calls.project_id,
        timestamp__range=(first - CLOCK_ERROR_MICROSECONDS, last + CLOCK_ERROR_MICROSECONDS),
        input__in={row.input for row in rows},
    )
    times_by_counts = defaultdict(list)
    for time, *counts in pruned.order_by("timestamp").values_list("timestamp", "input", "output"):
        times_by_counts[tuple(counts)].append(time)
    for row in rows:
        times = times_by_counts[row.input, row.output or 0]
        nearest = bisect_left(times, row.start - CLOCK_ERROR_MICROSECONDS)
        if nearest < len(times) and times[nearest] <= row.end + CLOCK_ERROR_MICROSECONDS:
            del calls.relay_rows[row.name]


def _shared_names(calls: Calls, new: dict[str, list[Report]]) -> set[str]:
    """The keys of these calls that a log has shown to tie nothing."""
    keys = {key for reports in new.values() for report in reports for key in report.keys}
    names = {name for role, name in keys if role in _SAME_CALL or role is Role.SHARED}
    pruned = _find(calls, [_key_name(Role.SHARED, name) for name in names])
    shared = {name for name in names if Key(Role.SHARED, name) in keys or _key_name(Role.SHARED, name) in pruned}
    return shared | store.keys_in_use(calls.project_id, Role.SHARED, names)


def _what_is_kept(entry: Entry) -> Pruned:
    request_id = "" if entry.request_id == entry.call_id else entry.request_id
    return Pruned(request_id, entry.timestamp, entry.input, entry.output or 0)


def _key_name(role: Role, name: str) -> str:
    return f"{role}\n{name}"  # no id has a line break


def _response_name(request_id: str, counts: Counts) -> str:
    return f"response\n{request_id}/{counts.input}/{counts.output}"


def _names(entry: Entry) -> Iterator[str]:
    yield entry.call_id
    has_usage = bool(entry.input or entry.output)
    reports = unpack(entry)
    reused = {name for report in reports for role, name in report.keys if role is Role.REUSED_ID}
    for report in reports:
        if report.named_by_response:
            yield from (_response_name(name, counts_of(report)) for name in ids_to_join_by(report))
        elif report.request_id:
            yield report.request_id
        for role, name in report.keys:
            if role in (Role.ID, Role.JOINED) and name not in reused:  # other reports came under it
                yield name
            elif role in (Role.REUSED_ID, Role.SHARED) or (role in _SAME_CALL and has_usage):
                yield _key_name(role, name)


def _signs_of_pruning(call_id: str, reports: list[Report], shared: set[str]) -> Iterator[tuple[str, Report | None]]:
    """Each tombstone that would show this call to be counted already.

    With it comes the report whose counts it must have, or `None` if any counts will do.
    """
    for report in reports:
        if report.named_by_response:
            yield from ((name, report) for name in ids_to_join_by(report))
        elif report.request_id and report.usage:
            yield _response_name(report.request_id, counts_of(report)), None
        for role, name in report.keys:
            if role is Role.REUSED_ID:
                yield call_id, None  # `drop_replays` saw only the reused id, from before the split
            if name in shared:
                yield _key_name(Role.ORIGINAL, name), report
            else:
                yield from ((_key_name(other, name), None) for other in _SAME_CALL.get(role, ()))


def _is_same_call(report: Report, pruned: Pruned) -> bool:
    if pruned.output is None:  # an old tombstone has no counts, only a time by which its call was made
        return bool(report.keys) and report.timestamp <= pruned.timestamp
    return counts_of(report) == (pruned.input, pruned.output)


def _is_another_call(report: Report, pruned: Pruned) -> bool:
    if not report.named_by_response:
        return False
    if pruned.input is None or pruned.output is None:
        return not report.undated and report.timestamp > pruned.timestamp + reused_ids.FAR_APART_MICROSECONDS
    arriving = reused_ids.Version.of(report)
    # The pruned call's tool is not kept. Only one that sent both would put them so far apart.
    is_far = abs(report.timestamp - pruned.timestamp) > reused_ids.FAR_APART_MICROSECONDS
    counts = Counts(pruned.input, pruned.output)
    tool = arriving.tool if is_far else ""
    known = reused_ids.Version(pruned.request_id, tool, pruned.timestamp, counts, output_is_final=True)
    return reused_ids.plainly_differ(arriving, known, report.response_id)


def _find(calls: Calls, names: Iterable[str]) -> dict[str, Pruned]:
    rows = sql.for_each(_FIND, [(name,) for name in names], [calls.project_id])
    return {name: Pruned(*facts) for name, *facts in rows}

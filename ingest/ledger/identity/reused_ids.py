"""Some relays give every answer the same id. Once an id is seen on two different calls, it identifies none."""

from collections import Counter, defaultdict
from itertools import combinations
from typing import NamedTuple

from msgspec import structs

from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH, Report
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls
from ingest.ledger.identity.likeness import DISTINCTIVE_OUTPUT, EVENTS_API, LOG
from ingest.ledger.reports import Counts, counts_of

FAR_APART_MICROSECONDS = 10 * 60 * 10**6
MAX_VERSIONS = 4  # of one call, as an app, a gateway and tracers may each give one


class Version(NamedTuple):
    """What one sender says of a call."""

    request_id: str
    tool: str  # which gives a call one start time; empty for a log, whose copied lines get new times
    timestamp: int | None
    counts: Counts
    output_is_final: bool

    @classmethod
    def of(cls, report: Report) -> "Version":
        final = report.status == "ok" and not report.overstates_output
        if len(report.response_id) < UNIQUE_ID_LENGTH and report.streamed:
            final = False  # a log may repeat a message as its output grows
        tool = "" if report.source == LOG else report.source or EVENTS_API
        timestamp = None if report.undated else report.timestamp
        return cls(report.request_id, tool, timestamp, counts_of(report), final)

    @property
    def request(self) -> tuple[str, object] | None:
        """Who names the request, and by what: a request id, or else a tool's start time."""
        if self.request_id:
            return "request_id", self.request_id
        return (self.tool, self.timestamp) if self.tool and self.timestamp else None


def split(calls: Calls) -> None:
    """Gives each report under a reused id a call of its own."""
    reused = store.keys_in_use(calls.project_id, Role.REUSED_ID, calls.reports)
    reused.update(call_id for call_id, reports in calls.reports.items() if len(reports) > 1 and _differ(reports))
    reused.update(call_id for call_id, reports in calls.reports.items() if any(map(_log_says_reused, reports)))
    for call_id in sorted(reused):
        split_call(calls, call_id)


def split_call(calls: Calls, reused_id: str) -> None:
    answers = [report for report in calls.reports[reused_id] if report.named_by_response]
    if not answers:
        return
    named = defaultdict(list)
    for report in calls.reports.pop(reused_id):
        if report.named_by_response:
            named[_own_id(report)].append(_marked(report))
        elif report.only_labels:
            calls.labels.append(report)
        else:  # it had joined the call by its request id
            named[report.request_id or _own_id(answers[0])].append(report)
    calls.load_ids(named)
    for call_id, reports in named.items():
        calls.add(call_id, reports)


def plainly_differ(a: Version, b: Version, response_id: str) -> bool:
    """Whether two versions under one response id must be of two calls."""
    other_input = bool(a.counts.input and b.counts.input) and a.counts.input != b.counts.input
    other_output = a.output_is_final and b.output_is_final and a.counts.output != b.counts.output
    if len(response_id) < UNIQUE_ID_LENGTH:
        return other_input or other_output
    # No sign is enough alone: tracers count in their own ways, and a gateway has its own ids and its own clock.
    other_request = bool(a.request and b.request and a.request[0] == b.request[0] and a.request != b.request)
    far_apart = bool(a.timestamp and b.timestamp and abs(a.timestamp - b.timestamp) > FAR_APART_MICROSECONDS)
    return (other_input and far_apart) or (other_request and other_output and (other_input or far_apart))


def _log_says_reused(report: Report) -> bool:
    return report.holds(Role.SHARED) and report.named_by_response


def _differ(reports: list[Report]) -> bool:
    answers = [report for report in reports if report.named_by_response and not report.holds(Role.JOINED)]
    if len(answers) < 2:
        return False
    response_id = answers[0].response_id
    versions = [version for version in map(Version.of, answers) if any(version.counts)]
    if len(response_id) >= UNIQUE_ID_LENGTH:
        versions = _last_from_each_sender(versions)
    by_counts = defaultdict(list)
    for version in sorted(versions, key=lambda version: (version.timestamp or 0, version.request_id)):
        by_counts[version.counts.input, version.counts.output if version.output_is_final else None].append(version)
    requests_by_namer = Counter(namer for namer, _ in {version.request for version in versions if version.request})
    del requests_by_namer[EVENTS_API]  # a gateway's cache may give an app one answer many times
    if max([len(by_counts), *requests_by_namer.values()]) > MAX_VERSIONS:
        return True
    # Of the versions with the same counts, the first and last are the furthest from any other.
    extremes = [version for same in by_counts.values() for version in (same[0], same[-1])]
    return any(plainly_differ(a, b, response_id) for a, b in combinations(extremes, 2))


def _last_from_each_sender(versions: list[Version]) -> list[Version]:
    """A sender may report a call as it goes, under one request id or with one time and input."""
    last: dict[object, Version] = {}
    for version in sorted(versions, key=lambda version: (sum(version.counts), version.timestamp or 0)):
        last[version.request_id or (version.timestamp, version.counts.input)] = version
    return list(last.values())


def _own_id(report: Report) -> str:
    if report.request_id:
        return report.request_id
    counts = counts_of(report)
    if report.undated:
        return f"{report.call_id}/{counts.input}/{counts.output}"
    when = f"@{report.timestamp}" if report.call_id == report.response_id else ""  # a short id has its time already
    output = "" if report.streamed else f"/{counts.output}"
    return f"{report.call_id}{when}/{counts.input}{output}"


def _marked(report: Report) -> Report:
    keys = [*report.keys, Key(Role.REUSED_ID, report.call_id)]
    counts = counts_of(report)
    if report.call_id == report.response_id and not report.undated and counts.output >= DISTINCTIVE_OUTPUT:
        # An app and its gateway may both report the call, each under its own request id.
        keys.append(Key(Role.SIMULTANEOUS, f"{report.response_id}/{counts.input}/{counts.output}"))
    if report.keys and not report.undated:
        # A log reports its first call again once it sees the reuse. A report from before that gives way.
        role = Role.ORIGINAL if report.holds(Role.SHARED) else Role.LOOKALIKE
        keys.append(Key(role, f"{report.response_id}@{report.timestamp}/{report.thread}"))
    return structs.replace(report, keys=tuple(sorted(keys)))

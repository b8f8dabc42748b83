"""Some relays give every answer the same id. Once an id is seen on two different calls, it identifies none."""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from msgspec import structs

from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH, Report
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls
from ingest.ledger.reports import Counts, counts_of

FAR_APART_MICROSECONDS = 10 * 60 * 10**6
MAX_VERSIONS = 4  # of one call's counts, as an app, a gateway and tracers may each give them


class Account(NamedTuple):
    """What one sender says of a call."""

    request_id: str
    timestamp: int | None
    counts: Counts
    output_is_final: bool

    @classmethod
    def of(cls, report: Report) -> "Account":
        final = report.status == "ok" and not report.overstates_output
        if len(report.response_id) < UNIQUE_ID_LENGTH and report.streamed:
            final = False  # a log may repeat a message as its output grows
        return cls(report.request_id, None if report.undated else report.timestamp, counts_of(report), final)


def split(calls: Calls) -> None:
    """Gives each report under a reused id a call of its own."""
    reused = store.keys_in_use(calls.project_id, Role.REUSED_ID, calls.reports)
    reused.update(call_id for call_id, reports in calls.reports.items() if len(reports) > 1 and _differ(reports))
    reused.update(call_id for call_id, reports in calls.reports.items() if any(map(_says_so, reports)))
    for call_id in sorted(reused):
        split_call(calls, call_id)


def split_call(calls: Calls, call_id: str) -> None:
    """Call it for a call whose id is a reused response id."""
    answers = [report for report in calls.reports[call_id] if report.named_by_response]
    if not answers:
        return
    # These had joined the call by a request id, or hold only labels.
    others = [report for report in calls.reports.pop(call_id) if not report.named_by_response]
    named = defaultdict(list)
    for report in answers:
        named[_own_id(report)].append(_marked(report))
    for report in others:
        named[report.request_id or _own_id(answers[0])].append(report)
    calls.load_ids(named)
    for call_id, reports in named.items():
        calls.add(call_id, reports)


def plainly_differ(a: Account, b: Account, response_id: str) -> bool:
    """Whether two accounts under one response id must be of two calls."""
    other_input = bool(a.counts.input and b.counts.input) and a.counts.input != b.counts.input
    other_output = a.output_is_final and b.output_is_final and a.counts.output != b.counts.output
    if len(response_id) < UNIQUE_ID_LENGTH:
        return other_input or other_output
    # No sign is enough alone: tracers count in their own ways, and a gateway has its own ids and its own clock.
    other_request = bool(a.request_id and b.request_id) and a.request_id != b.request_id
    far_apart = bool(a.timestamp and b.timestamp and abs(a.timestamp - b.timestamp) > FAR_APART_MICROSECONDS)
    return (other_input and far_apart) or (other_request and other_output and (other_input or far_apart))


def _says_so(report: Report) -> bool:
    return report.holds(Role.SHARED) and report.named_by_response


def _differ(reports: list[Report]) -> bool:
    answers = [report for report in reports if report.named_by_response]
    if len(answers) < 2:
        return False
    response_id = answers[0].response_id
    accounts = [account for account in map(Account.of, answers) if any(account.counts)]
    if len(response_id) >= UNIQUE_ID_LENGTH:
        accounts = _last_from_each_sender(accounts)
    versions = defaultdict(list)
    for account in sorted(accounts, key=lambda account: (account.timestamp or 0, account.request_id)):
        versions[account.counts.input, account.counts.output if account.output_is_final else None].append(account)
    if len(versions) > MAX_VERSIONS:
        return True
    ends = [account for same in versions.values() for account in (same[0], same[-1])]
    return any(plainly_differ(a, b, response_id) for a, b in combinations(ends, 2))


def _last_from_each_sender(accounts: list[Account]) -> list[Account]:
    """A sender may report a call as it goes, under one request id or with one time and input."""
    last: dict[object, Account] = {}
    for account in sorted(accounts, key=lambda account: (sum(account.counts), account.timestamp or 0)):
        last[account.request_id or (account.timestamp, account.counts.input)] = account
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
    if report.call_id == report.response_id and not report.undated:
        # An app and its gateway may both report the call, each under its own request id.
        counts = counts_of(report)
        keys.append(Key(Role.SIMULTANEOUS, f"{report.response_id}/{counts.input}/{counts.output}"))
    if report.keys and not report.undated:
        # A log reports its first call again once it sees the reuse. A report from before that gives way.
        role = Role.ORIGINAL if report.holds(Role.SHARED) else Role.LOOKALIKE
        keys.append(Key(role, f"{report.response_id}@{report.timestamp}/{report.thread}"))
    return structs.replace(report, keys=tuple(sorted(keys)))

"""Counts once what several results of one agent session report. See `ingest.formats.running_totals`.

Each result stays a request of its own, and notes in its usage the largest total that it continues.
"""

from collections import defaultdict
from typing import Any, NamedTuple

from msgspec import structs

from ingest.calls.keys import Role
from ingest.calls.report import Report
from ingest.formats.running_totals import EARLIER, RunningTotal, tokens_by_model
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls

MAX_COMPARED = 50  # the next smaller results of a session, that one is compared with


class Result(NamedTuple):
    call_id: str
    usage: dict[str, Any]
    total: RunningTotal

    def order(self) -> tuple[int, int, str]:
        """A turn that used nothing repeats the total of the one before."""
        return self.total.tokens.total(), -sum(self.total.turn.values()), self.call_id


def subtract_earlier_results(calls: Calls) -> None:
    if not (sessions := _by_session(calls)):
        return
    calls.load(store.by_key(calls.project_id, Role.RUNNING_TOTAL, list(sessions)))
    for results in _by_session(calls).values():
        results.sort(key=Result.order)
        continued: dict[str, list[Any]] = defaultdict(list)  # for each call, the totals that it is known to include
        for index, result in enumerate(results):
            found = continued[result.call_id]
            found.append(result.usage.get(EARLIER))  # that result may have been pruned since
            for earlier in reversed(results[max(index - MAX_COMPARED, 0) : index]):
                if earlier.call_id != result.call_id and result.total.continues(earlier.total):
                    found.append(earlier.usage["model_usage"])
                    break
        for call_id, totals in continued.items():
            if largest := max(totals, key=lambda listed: tokens_by_model(listed).total()):
                calls.keep(call_id, [_with_earlier(report, largest) for report in calls.reports[call_id]])


def _by_session(calls: Calls) -> dict[str, list[Result]]:
    sessions = defaultdict(list)
    for call_id, reports in calls.reports.items():
        for report in reports:
            for role, name in report.keys:
                if role is Role.RUNNING_TOTAL:
                    sessions[name].append(Result(call_id, report.usage, RunningTotal.of(report.usage)))
    return sessions


def _with_earlier(report: Report, earlier: list[Any]) -> Report:
    if not report.holds(Role.RUNNING_TOTAL):
        return report
    return structs.replace(report, usage=report.usage | {EARLIER: earlier})

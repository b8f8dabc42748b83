"""Joins a call that is known only by a request id to the response that has that id and the same counts.

For example, an app sends `{"request_id": "r1", "usage": ...}`, and its gateway `{"request_id": "r1", "response": ...}`.
A retry has the same request id and other counts, so it stays a call of its own.
"""

from collections import defaultdict

from ingest.calls.keys import Role
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls
from ingest.ledger.reports import best_of, counts_of


def join(calls: Calls) -> None:
    calls.load_ids(_responses_by_id(calls))
    request_ids = [
        call_id for call_id, reports in calls.reports.items() if any(_is_only_request_id(r, call_id) for r in reports)
    ]
    # One that is as it was stored agreed with no stored response, so only the new responses matter to it.
    calls.load(store.by_other_id(calls.project_id, list(filter(calls.has_changed, request_ids))))
    holders = _responses_by_id(calls)
    for request_id in request_ids:
        if request_id in holders:
            _place(calls, request_id, sorted((holders[request_id] - {request_id}) & calls.reports.keys()))


def ids_to_join_by(report: Report) -> set[str]:
    return {report.request_id, report.upstream_request_id} - {""}


def _is_only_request_id(report: Report, request_id: str) -> bool:
    return report.request_id == request_id and not report.named_by_response


def _responses_by_id(calls: Calls) -> dict[str, set[str]]:
    """The calls that have a response, under each request id and upstream id of theirs or of their duplicates."""
    holders = defaultdict(set)
    for call_id, reports in calls.reports.items():
        for report in reports:
            if (report.request_id or report.upstream_request_id) and report.named_by_response:
                for name in ids_to_join_by(report):
                    holders[name].add(call_id)
            for role, name in report.keys:
                if role is Role.ID:
                    holders[name].add(call_id)
    return holders


def _place(calls: Calls, request_id: str, responses: list[str]) -> None:
    """The reports under one request id move together, since they are one call. Their best one has its counts."""
    together = calls.reports.get(request_id, [])
    if not together or any(report.response_id == request_id or report.holds(Role.REUSED_ID) for report in together):
        return
    calls.keep(request_id, [])
    for call_id in responses:
        reports = calls.reports[call_id]
        together = together + [report for report in reports if _is_only_request_id(report, request_id)]
        calls.keep(call_id, [report for report in reports if not _is_only_request_id(report, request_id)])
    counts = counts_of(best_of(together))
    for call_id in responses:
        answers = [report for report in calls.reports[call_id] if report.response_id]
        if any(counts) and counts in map(counts_of, answers):
            calls.add(call_id, together)
            return
    calls.add(request_id, together)

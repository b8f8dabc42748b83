"""Records a batch of reports, exactly once however often it is delivered."""

from collections import defaultdict

from ingest.bills.matching import match_recorded
from ingest.calls.entry import Entry
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.lanes import Change
from ingest.ledger.locks import writing
from ingest.ledger.posting import post
from ingest.ledger.reports import contributing, unpack
from pricing import book


def record(project_id: int, reports: list[Report]) -> None:
    calls = defaultdict(list)
    for report in reports:
        calls[report.call_id].append(report)

    def priced() -> tuple[Costing, dict[str, Entry]]:
        costing = Costing(book.current())
        return costing, {call_id: costing.entry(project_id, contributing(same)) for call_id, same in calls.items()}

    # Most calls are new, so they are priced before the lock is taken, while another batch holds it.
    costing, fresh = priced()
    with writing(project_id) as project:
        if book.current() is not costing.book:  # a reprice may have passed by meanwhile
            costing, fresh = priced()
        changes: list[Change] = []
        for call_id, stored in store.by_call_id(project_id, calls).items():
            del fresh[call_id]
            known = unpack(stored)
            if known != calls[call_id] and (kept := contributing(known + calls[call_id])) != known:
                changes.append((stored, costing.entry(project_id, kept, stored)))
        if project.pruned:
            for call_id in store.pruned(project_id, fresh):
                del fresh[call_id]
        changes += ((None, entry) for entry in fresh.values())
        post(project, changes, costing.cards)
        match_recorded(project, changes, costing)

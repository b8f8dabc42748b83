"""Turns a batch of reports into new, changed and withdrawn requests."""

from collections import defaultdict
from typing import NamedTuple

from ingest.calls.entry import Entry
from ingest.calls.report import Report
from ingest.ledger import identity
from ingest.ledger.costing import Costing
from ingest.ledger.lanes import Change
from ingest.ledger.locks import ProjectSettings
from ingest.ledger.posting import post
from ingest.ledger.reports import contributing
from pricing import book


class Recorded(NamedTuple):
    changes: list[Change]
    withdrawn: list[Entry]


class PricedBatch:
    """Most calls are new and stay as they arrive, so they are priced while another batch may still hold the lock."""

    def __init__(self, project_id: int, reports: list[Report]) -> None:
        self.labels: list[Report] = []
        self.arriving: dict[str, list[Report]] = defaultdict(list)
        for report in reports:
            if report.call_id:
                self.arriving[report.call_id].append(report)
            else:
                self.labels.append(report)
        self.costing = Costing(book.current())
        entries = self.costing.entries(project_id, [(contributing(same), None) for same in self.arriving.values()])
        self.priced = dict(zip(self.arriving, entries, strict=True))

    def record(self, project: ProjectSettings) -> Recorded:
        """Call it inside `writing`."""
        prices = book.current()
        if prices is not self.costing.book:  # a reprice may have passed by meanwhile
            self.costing, self.priced = Costing(prices), {}
        calls = identity.resolve(project, self.arriving, self.labels)
        changes: list[Change] = []
        for call_id, reports in calls.reports.items():
            if call_id in calls.stored:
                if calls.has_changed(call_id) and not calls.is_stored_as(call_id, kept := contributing(reports)):
                    stored = calls.stored[call_id]
                    changes.append((stored, self.costing.entry(project.id, kept, stored)))
            elif call_id in self.priced and reports is self.arriving[call_id]:
                changes.append((None, self.priced[call_id]))
            else:
                changes.append((None, self.costing.entry(project.id, contributing(reports))))
        withdrawn = [entry for call_id, entry in calls.stored.items() if call_id not in calls.reports]
        post(project, changes, self.costing.cards, withdrawn)
        return Recorded(changes, withdrawn)

"""The transaction that records a batch of reports, exactly once however often it is delivered."""

from ingest.bills.matching import match_recorded
from ingest.calls.report import Report
from ingest.ledger.erasure import without_erased_labels
from ingest.ledger.locks import writing
from ingest.ledger.record import PricedBatch


def record(project_id: int, reports: list[Report]) -> None:
    """A crash anywhere in it leaves no trace, so the sender or the inbox can deliver the batch again."""
    batch = PricedBatch(project_id, reports)
    with writing(project_id) as project:
        if project.erased and (cleaned := without_erased_labels(project, reports)) != reports:
            batch = PricedBatch(project_id, cleaned)
        recorded = batch.record(project)
        match_recorded(project, recorded, batch.costing)

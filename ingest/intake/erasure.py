"""Erases an end user's label from the reports that are not recorded yet."""

import zlib
from hashlib import sha256

from ingest.ledger.erasure import ERASED, EndUser
from ingest.ledger.locks import writing
from ingest.models import Batch, FailedEvent


def erase_from_inbox(project_id: int, end_user: EndUser) -> int:
    """Returns how many batches held it. One that a worker has read already loses the label as it is recorded."""
    batches, changed = Batch.objects.filter(project_id=project_id), 0
    for pk in list(batches.values_list("pk", flat=True)):
        for body in batches.filter(pk=pk).values_list("reports", flat=True):
            reports = zlib.decompress(body).decode()
            erased = end_user.erased_from(reports)
            if erased != reports:
                changed += batches.filter(pk=pk).update(reports=zlib.compress(erased.encode(), 1))
    return changed


def erase_from_failed_events(project_id: int, end_user: EndUser) -> int:
    events, changed = FailedEvent.objects.filter(project_id=project_id), 0
    for event in events.filter(report__contains=end_user.as_json):
        report = end_user.erased_from(event.report)
        if report == event.report:
            continue
        digest, error = sha256(report.encode()).hexdigest(), event.error.replace(end_user.label, ERASED)
        with writing(project_id):
            events.filter(digest=digest).delete()  # the same report, now that its label is gone
            changed += events.filter(pk=event.pk).update(report=report, digest=digest, error=error)
    return changed

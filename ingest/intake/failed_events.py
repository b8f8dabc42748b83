"""Records every report that can be recorded, and keeps the others as failed events for staff to retry."""

import logging
from hashlib import sha256

from django.db import DatabaseError
from msgspec import json

from ingest.calls.report import Report
from ingest.intake import recording
from ingest.ledger.locks import writing
from ingest.models import FailedEvent, ProjectDeleted
from ingest.runtime import storage

log = logging.getLogger(__name__)


def record_or_set_aside(project_id: int, reports: list[Report]) -> None:
    """Halves a failing batch until the bad report is alone. Raises only for an outage or a deleted project."""
    try:
        return recording.record(project_id, reports)
    except Exception as error:
        if storage.is_unavailable(error) or isinstance(error, ProjectDeleted):
            raise
        if len(reports) == 1:
            return set_aside(project_id, reports[0].call_id, json.encode(reports[0]), error)
    middle = len(reports) // 2
    record_or_set_aside(project_id, reports[:middle])
    return record_or_set_aside(project_id, reports[middle:])


def retry(ids: list[int] | None = None) -> dict[str, int]:
    """Tries the given failed events again, or all. One that fails again stays, with its new error."""
    waiting = FailedEvent.objects.all() if ids is None else FailedEvent.objects.filter(pk__in=ids)
    recorded = failed = 0
    for pk in list(waiting.order_by("id").values_list("pk", flat=True)):
        kept = FailedEvent.objects.filter(pk=pk).first()
        if not kept:  # discarded meanwhile, or deleted with its project
            continue
        try:
            recording.record(kept.project_id, [json.decode(kept.report, type=Report)])
        except Exception as error:
            if storage.is_unavailable(error):
                raise
            failed += FailedEvent.objects.filter(pk=pk).update(error=_cause(error))
        else:
            recorded += kept.delete()[0]
    return {"recorded": recorded, "failed": failed}


def set_aside(project_id: int, call_id: str, text: bytes, error: Exception) -> None:
    kept = FailedEvent(
        project_id=project_id,
        call_id=call_id,
        digest=sha256(text).hexdigest(),
        report=text.decode(),
        error=_cause(error),
    )
    with writing(project_id):
        FailedEvent.objects.bulk_create([kept], ignore_conflicts=True)
    traceback = None if isinstance(error, DatabaseError) else error
    log.error("Set aside call %r of project %s: %s", call_id, project_id, kept.error, exc_info=traceback)


def _cause(error: Exception) -> str:
    first_line = str(error).partition("\n")[0].replace("\0", "")[:300]
    return f"{type(error).__name__}: {first_line}"

"""The table in which acknowledged reports wait for a worker."""

import logging
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from django.conf import settings
from django.db.models import Min, Sum
from msgspec import DecodeError, Raw, json

from ingest.calls.report import Report
from ingest.intake.failed_events import record_or_set_aside, set_aside
from ingest.models import Batch, ProjectDeleted
from ingest.runtime import sql
from ingest.runtime.locks import exclusive
from ingest.runtime.wakeups import wake
from ingest.times import now

log = logging.getLogger(__name__)
MERGED_EVENTS = 5000  # waiting batches are recorded together, up to about this many events
TURN_SECONDS = 5  # that a worker gives one project before it lets others have a turn
LINGER_SECONDS = 0.05  # in which a trickle of small batches can gather
STALLED_SECONDS = 60  # of waiting, after which pages say that their figures are incomplete
_TABLE = Batch._meta.db_table
_ADD = f"INSERT INTO {_TABLE} (project_id, arrived, events, reports) VALUES (%s, %s, %s, %s) RETURNING id"
_ANY_OLDER = f"SELECT id FROM {_TABLE} WHERE project_id = %s AND id < %s ORDER BY id DESC LIMIT 1"
_split, _decode = json.Decoder(list[Raw]).decode, json.Decoder(Report).decode


class Full(Exception):
    """The backlog is past its limit."""


class Backlog(NamedTuple):
    events: int
    seconds: float  # that the oldest has waited


def add(project_id: int, reports: list[Report]) -> None:
    if _waiting(int(time.monotonic())) >= settings.MAX_BACKLOG:
        raise Full(f"{settings.MAX_BACKLOG:,} events or more are waiting for a worker (TOKENBOOK_MAX_BACKLOG).")
    body = zlib.compress(json.encode(reports), 1)  # far cheaper than leaving it to PostgreSQL
    ((pk,),) = sql.query(_ADD, [project_id, now(), len(reports), body])
    # Whoever records an older batch looks for more afterwards, so only the first in line needs a wake-up.
    if not sql.query(_ANY_OLDER, [project_id, pk]):
        wake("drain", project_id)


def wait_for_room() -> None:
    """For imports, which can outrun the workers. Half of the inbox is left for live events."""
    waited = 0
    while _waiting(int(time.monotonic())) * 2 >= settings.MAX_BACKLOG:
        time.sleep(1)
        waited += 1
        if waited == STALLED_SECONDS:
            log.warning("Waiting for a worker to record the backlog. Is one running?")


def backlog(**filters: int) -> Backlog:
    found = Batch.objects.filter(**filters).aggregate(events=Sum("events", default=0), oldest=Min("arrived"))
    return Backlog(found["events"], max(now() - found["oldest"], 0) / 1e6 if found["oldest"] else 0)


def is_stalled(project_ids: Sequence[int]) -> bool:
    oldest = Batch.objects.filter(project_id__in=project_ids).order_by("id").values_list("arrived", flat=True).first()
    return oldest is not None and now() - oldest > STALLED_SECONDS * 10**6


@lru_cache(1)
def _waiting(second: int) -> int:
    """Counted at most once a second."""
    return backlog().events


def drain(project_id: int) -> None:
    """Records a project's batches, oldest first.

    A batch is deleted only once it is recorded. After a crash in between it is recorded again, which changes nothing.
    """
    deadline = time.monotonic() + TURN_SECONDS
    with exclusive(f"inbox-{project_id}") as held:
        if not held:
            return
        time.sleep(LINGER_SECONDS)
        while time.monotonic() < deadline and (ids := _next_batches(project_id)):
            batches = Batch.objects.filter(pk__in=ids)
            bodies = batches.order_by("id").values_list("reports", flat=True)
            reports = []
            with suppress(ProjectDeleted):  # its last batches go with it
                reports = [report for body in bodies for report in _reports(project_id, body)]
                record_or_set_aside(project_id, reports)
            batches.delete()
            if len(reports) < MERGED_EVENTS // 10:
                break
    if Batch.objects.filter(project_id=project_id).exists():
        wake("drain", project_id)


def _next_batches(project_id: int) -> list[int]:
    ids, size = [], 0
    for pk, events in Batch.objects.filter(project_id=project_id).order_by("id").values_list("id", "events")[:1000]:
        ids.append(pk)
        size += events
        if size >= MERGED_EVENTS:
            break
    return ids


def _reports(project_id: int, body: bytes | memoryview) -> Iterator[Report]:
    """During an upgrade, a newer web process may write a report that this worker cannot read."""
    for text in _split(zlib.decompress(body)):
        try:
            yield _decode(text)
        except DecodeError as error:
            set_aside(project_id, "", bytes(text), error)


def sweep() -> None:
    """Finds batches whose wake-up was lost, or whose worker died."""
    for project_id in Batch.objects.values_list("project_id", flat=True).distinct():
        if settings.REDIS_URL:
            wake("drain", project_id)
        else:
            drain(project_id)

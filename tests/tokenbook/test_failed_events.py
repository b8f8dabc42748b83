import json
import zlib

import pytest
from django.db import OperationalError

from ingest.intake import failed_events, inbox, recording
from ingest.ledger.verify import verify
from ingest.models import Batch, DailyRollup, FailedEvent, Key, Request
from ingest.models.rollups import LARGEST_SUM
from tests.events import event

DEAR = [event(f"dear-{n}", billed_cost=1_000_000) for n in range(402)]  # the 400th takes a day past its limit


@pytest.fixture
def post(client, project):
    headers = {"Authorization": f"Bearer {Key.issue(project, 'ingest')}"}
    return lambda events: client.post("/api/v1/events", events, "application/json", headers=headers)


@pytest.fixture
def with_inbox(settings, monkeypatch):
    settings.REDIS_URL, wakeups = "redis://unused", []
    monkeypatch.setattr(inbox, "wake", lambda *wakeup: wakeups.append(wakeup))
    return wakeups


def test_an_event_that_overflows_a_total_is_set_aside_and_the_rest_are_recorded(post, project):
    for _ in range(2):
        assert post([*DEAR, event("plain")]).json() == {"accepted": 403, "rejected": []}
    assert sorted(FailedEvent.objects.values_list("call_id", flat=True)) == ["dear-399", "dear-400", "dear-401"]
    assert "400 million USD" in FailedEvent.objects.first().error
    assert Request.objects.count() == 400 and max(DailyRollup.objects.values_list("spend", flat=True)) < LARGEST_SUM
    assert not verify(project.pk).differences
    assert failed_events.retry() == {"recorded": 0, "failed": 3}


def test_a_retry_records_what_a_fault_had_set_aside(post, monkeypatch):
    with monkeypatch.context() as faulty:
        faulty.setattr(recording, "record", lambda *_: 1 / 0)
        assert post([event("a"), event("b")]).status_code == 202
    assert failed_events.retry([FailedEvent.objects.get(call_id="b").pk]) == {"recorded": 1, "failed": 0}
    assert (Request.objects.get().request_id, FailedEvent.objects.get().call_id) == ("b", "a")


def test_unavailable_storage_sets_nothing_aside(post, monkeypatch):
    def full(*_):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(recording, "record", full)
    assert post([event("a"), event("b")]).status_code == 503
    assert not FailedEvent.objects.exists()


def test_waiting_batches_need_one_wakeup_and_are_recorded_together(post, project, with_inbox, monkeypatch):
    record, sizes = recording.record, []
    monkeypatch.setattr(recording, "record", lambda pk, reports: (sizes.append(len(reports)), record(pk, reports)))
    for n in range(5):
        post([event(f"r{n}")])
    assert (with_inbox, inbox.backlog().events, Request.objects.count()) == ([("drain", project.pk)], 5, 0)
    inbox.drain(project.pk)
    assert (sizes, inbox.backlog(), Request.objects.count()) == ([5], (0, 0), 5)


def test_a_report_that_a_worker_cannot_read_blocks_no_other(post, project, with_inbox):
    post([event("a"), event("b")])
    first, second = json.loads(zlib.decompress(Batch.objects.get().reports))
    Batch.objects.update(reports=zlib.compress(json.dumps([first | {"timestamp": "soon"}, second]).encode()))
    inbox.drain(project.pk)
    assert (Request.objects.get().request_id, Batch.objects.count()) == ("b", 0)
    assert "timestamp" in FailedEvent.objects.get().error

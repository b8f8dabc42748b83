"""Posts that come at the same time share a commit, and each still gets its own answer."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import OperationalError, connections, transaction

from ingest.intake import accept
from ingest.ledger.verify import verify
from ingest.models import FailedEvent, Request
from ingest.sources import json_events
from tests.events import event
from tests.server import wait_for

pytestmark = pytest.mark.django_db(transaction=True)


def texts(*events):
    return [json.dumps(one).encode() for one in events]


@pytest.fixture
def together(project, monkeypatch):
    """Sends the posts while another is being committed. Gives their futures, and the size of each commit."""

    def take(items):
        try:
            return accept.take(project.pk, items, json_events.decode)
        finally:
            connections.close_all()

    def send(*posts, record=accept.record_or_set_aside):
        commits, all_waiting = [], Event()

        def commit(project_id, reports):
            commits.append(len(reports))
            if len(commits) == 1:
                all_waiting.wait(60)
            else:
                record(project_id, reports)

        monkeypatch.setattr(accept, "record_or_set_aside", commit)
        with ThreadPoolExecutor(len(posts) + 1) as threads:
            threads.submit(take, texts(event("first")))
            wait_for(lambda: commits)
            answers = [threads.submit(take, items) for items in posts]
            wait_for(lambda: len(accept._group_commit(project.pk)._waiting) == len(posts))
            assert not any(answer.done() for answer in answers)
            all_waiting.set()
        return answers, commits[1:]

    return send


def stored():
    return sorted(Request.objects.values_list("call_id", flat=True))


def test_bad_input_in_one_post_harms_no_other(together, project):
    def breaking_off():
        yield from texts(event("unanswered"))
        raise json_events.Unreadable

    (good, partly_good, broken, repeat), commits = together(
        texts(event("a")), texts(event("b", status="odd"), event("c")), breaking_off(), texts(event("a"))
    )
    assert commits == [3]
    assert good.result() == repeat.result() == (1, [], "a")
    accepted, (rejection,), first_call_id = partly_good.result()
    assert (accepted, rejection.position, first_call_id) == (1, 0, "c")
    assert isinstance(broken.exception(), json_events.Unreadable)
    assert stored() == ["a", "c"] and not verify(project.pk).differences


def test_an_event_that_cannot_be_recorded_takes_no_other_post_with_it(together):
    too_dear = texts(*(event(f"dear-{n}", billed_cost=1_000_000) for n in range(400)))
    answers, commits = together(too_dear, texts(event("plain")))
    assert commits == [401] and [answer.result().accepted for answer in answers] == [400, 1]
    assert "plain" in stored() and FailedEvent.objects.count() == 1


def test_every_post_of_a_failed_commit_is_told_and_later_ones_go_through(together):
    def full(*_):
        raise OperationalError("database or disk is full")

    answers, _ = together(texts(event("a")), texts(event("b")), record=full)
    assert [type(answer.exception()) for answer in answers] == [OperationalError] * 2
    together(texts(event("c")))
    assert stored() == ["c"]


def test_a_commit_stops_growing_at_its_limit(together, monkeypatch):
    monkeypatch.setattr(accept, "GROUPED_EVENTS", 2)
    _, commits = together(*(texts(event(name)) for name in "abcde"))
    assert commits == [2, 2, 1] and stored() == list("abcde")


def test_a_caller_with_a_transaction_of_its_own_commits_for_no_one_else(project, monkeypatch):
    monkeypatch.setattr(accept, "_group_commit", None)
    with transaction.atomic():
        accept.take(project.pk, texts(event("a")), json_events.decode)
    assert stored() == ["a"]

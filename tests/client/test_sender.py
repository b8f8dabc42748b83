import textwrap
import threading
import time
from email.utils import formatdate

import pytest

from tests.client import sdks, wire
from tests.client.loopback import Inbox, Reply
from tests.client.processes import run_python
from tokenbook_client import Stats, Tokenbook
from tokenbook_client.delivery.api import EventsApi, NotDelivered

USAGE = {"input_tokens": 5, "output_tokens": 1}


def run_app(url, script, site_packages=False, exit_timeout=10):
    source = f"from tokenbook_client import Tokenbook\nbook = Tokenbook(exit_timeout={exit_timeout})\n"
    source += textwrap.dedent(script)
    return run_python("-c" if site_packages else "-Sc", source, url=url)


def test_events_go_in_gzipped_batches_with_the_key(book, inbox, sent):
    for _ in range(1200):
        book.record(USAGE)
    assert len(sent()) == 1200
    assert len(inbox.requests) < 100
    request = inbox.requests[0]
    assert (request.path, request.headers["Content-Encoding"]) == ("/api/v1/events", "gzip")
    assert request.headers["Authorization"] == "Bearer ingest-key"
    assert book.stats == Stats(sent=1200, pending=0, dropped={})


def test_events_go_without_a_flush(book, inbox):
    book.record(USAGE)
    deadline = time.monotonic() + 10
    while not inbox.events and time.monotonic() < deadline:
        time.sleep(0.01)
    assert len(inbox.events) == 1


def test_a_batch_is_sent_again_unchanged(book, inbox):
    inbox.will(Reply({}, 500), Reply({}, 503))
    book.record(USAGE)
    assert book.flush()
    assert [request.json for request in inbox.requests] == [inbox.events] * 3


def test_even_a_flush_waits_out_retry_after(book, inbox):
    inbox.will(Reply({}, 503, {"Retry-After": "1"}))
    started = time.monotonic()
    book.record(USAGE)
    assert book.flush()
    assert time.monotonic() - started >= 1
    assert len(inbox.requests) == 2


def test_retry_after_may_be_a_date(inbox):
    inbox.will(Reply({}, 429, {"Retry-After": formatdate(time.time() + 100, usegmt=True)}))
    with pytest.raises(NotDelivered) as failure:
        EventsApi(inbox.url, "key").post([b"{}"])
    assert 80 < failure.value.retry_after <= 100


@pytest.mark.parametrize(
    ("reply", "hint"),
    [
        (Reply({"detail": "no"}, 401), "check the ingest key"),
        (Reply({}, 302, {"Location": "/login"}), "check the URL"),
        (Reply([b"<html>Sign in</html>"]), "check the URL"),
        (Reply([b"<h1>Bad Request</h1>"], 400), "check the URL"),
    ],
)
def test_a_wrong_key_or_url_is_logged_and_loses_nothing(reply, hint, book, inbox, caplog):
    inbox.will(*[reply] * 50)
    book.record(USAGE)
    assert not book.flush()
    assert hint in caplog.text
    assert {request.path for request in inbox.requests} == {"/api/v1/events"}

    inbox.replies.clear()
    assert book.flush()
    assert len(inbox.events) == 1


def test_a_rejected_event_is_counted_logged_and_not_sent_again(book, inbox, caplog):
    inbox.will(Reply({"accepted": 0, "rejected": [{"index": 0, "error": "timestamp: not a time"}]}, 400))
    book.record(USAGE)
    assert book.flush()
    assert book.stats == Stats(sent=0, pending=0, dropped={"rejected": 1})
    assert "timestamp: not a time" in caplog.text


def test_a_batch_that_is_too_large_is_split(inbox):
    inbox.will(Reply({}, 413))
    assert EventsApi(inbox.url, "key").post([b"1", b"2", b"3"]) == []
    assert [request.json for request in inbox.requests] == [[1, 2, 3], [1], [2, 3]]


def test_a_stuck_server_blocks_nothing_and_a_full_queue_counts_its_drops(inbox, provider, caplog):
    stuck = threading.Event()
    inbox.will(Reply({}, 503, gate=stuck))
    book = Tokenbook(inbox.url, "key", max_queue=3)
    client = book.track(sdks.gpt(provider.url))
    for _ in range(5):
        provider.will(wire.chat())
        client.chat.completions.create(**sdks.ASK_GPT)
        assert not book.flush(0.01)
    assert book.stats == Stats(sent=0, pending=3, dropped={"queue_full": 2})

    stuck.set()
    assert book.flush()
    assert len(inbox.events) == 3
    assert "2 events dropped" in caplog.text


def test_prompts_past_the_memory_bound_are_still_reported(gpt, provider, sent, monkeypatch):
    monkeypatch.setattr("tokenbook_client.delivery.outbox.MAX_HELD_BYTES", 10)
    provider.will(wire.chat())
    gpt.chat.completions.create(**sdks.ASK_GPT)
    assert sent()[0]["response"]["usage"] == wire.CHAT_USAGE


def test_each_process_sends_its_own_events_once_before_it_exits(inbox):
    script = """
        import multiprocessing, os, sys
        book.record({"input_tokens": 1})
        if not (pid := os.fork()):
            book.record({"input_tokens": 2})
            sys.exit()
        os.waitpid(pid, 0)
        child = multiprocessing.get_context("fork").Process(target=book.record, args=({"input_tokens": 3},))
        child.start()
        child.join()
        book.record({"input_tokens": 4})
    """
    run_app(inbox.url, script)
    assert sorted(event["usage"]["input_tokens"] for event in inbox.events) == [1, 2, 3, 4]


def test_a_stream_left_open_at_exit_is_reported(inbox, provider):
    provider.will(wire.sse(wire.message_chunks()[:2], threading.Event()))
    script = f"""
        import httpx2
        client = book.track(httpx2.Client(base_url="{provider.url}"))
        parts = client.send(client.build_request("POST", "/messages", json=dict(model="m")), stream=True).iter_bytes()
        next(parts)
    """
    assert run_app(inbox.url, script, site_packages=True).stderr == ""
    assert [event["status"] for event in inbox.events] == ["incomplete"]


def test_with_the_server_down_the_app_exits_and_says_what_was_lost():
    with Inbox() as gone:
        pass
    assert "Exiting with 1 events" in run_app(gone.url, 'book.record({"input_tokens": 1})', exit_timeout=0.1).stderr


def test_a_book_that_is_let_go_delivers_and_ends_its_thread(inbox):
    before = set(threading.enumerate())
    Tokenbook(inbox.url, "key").record(USAGE)
    [thread] = [thread for thread in set(threading.enumerate()) - before if thread.name == "tokenbook"]
    thread.join(10)
    assert (thread.is_alive(), len(inbox.events)) == (False, 1)


@pytest.mark.parametrize(("url", "key", "named"), [("localhost:8000", "k", "URL"), ("http://127.0.0.1", "", "KEY")])
def test_missing_settings_are_named(url, key, named, monkeypatch):
    monkeypatch.delenv("TOKENBOOK_KEY", raising=False)
    with pytest.raises(ValueError, match=f"TOKENBOOK_{named}"):
        Tokenbook(url, key)

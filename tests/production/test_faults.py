"""After each fault, everything acknowledged is there exactly once, and `verify` is clean."""

import json
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

from tests.deployment import BATCH, EVENT_COST, Deployment, Sender, batch
from tests.events import RATES
from tests.ingest.sources.test_claude_code import answer
from tests.ingest.sources.test_otlp import OPENINFERENCE, SDK, export, span
from tests.server import wait_for
from tests.services import Postgres

DOUBLED = {name: str(Decimal(rate) * 2) for name, rate in RATES.items()}


def pending(server):
    return server.http.get("/healthz").json()["pending"]


def test_killing_everything_under_load_loses_nothing(production, sender):
    with sender.under_load():
        production.kill()
        production.start()
        sender.wait_for_more()
    sender.assert_nothing_is_lost_or_doubled()


def test_killing_the_embedded_server_under_load_loses_nothing(embedded):
    sender = Sender(embedded)
    with sender.under_load():
        embedded.kill()
        embedded.start()
        sender.wait_for_more()
    sender.assert_nothing_is_lost_or_doubled()


def test_a_batch_is_not_acknowledged_before_it_is_in_the_inbox(production, sender):
    with ThreadPoolExecutor(1) as pool, production.holding("LOCK ingest_batch IN SHARE MODE") as reached:
        answer = pool.submit(sender.send, 0)
        reached()
        production.kill()
    assert answer.result() is None
    production.start()
    assert sender.send(0) == 202
    sender.assert_nothing_is_lost_or_doubled()


def test_a_worker_killed_in_mid_batch_leaves_it_for_the_next(production, sender):
    with production.holding("LOCK ingest_dailyrollup IN SHARE MODE") as reached:  # written after the requests
        sender.send()
        reached()
        production.kill(*production.running("worker"))
    assert (pending(production), sender.select("id", "request")) == (BATCH, [])
    production.spawn("worker")
    sender.assert_nothing_is_lost_or_doubled()


def test_a_worker_killed_after_recording_a_batch_does_not_count_it_twice(production, sender):
    production.kill(*production.running("worker"))
    sender.send()
    with production.holding("SELECT id FROM ingest_batch FOR UPDATE") as reached:
        worker = production.spawn("worker")
        deleting = reached()
        production.kill(worker)
        production.query(f"SELECT pg_terminate_backend({deleting}, 5000)")
    assert (pending(production), len(sender.select("id", "request"))) == (BATCH, BATCH)
    production.spawn("worker")
    sender.assert_nothing_is_lost_or_doubled()


def test_events_are_accepted_while_redis_is_down_and_recorded_when_it_returns(production, redis, sender):
    with sender.under_load():
        redis.stop()
        sender.wait_for_more()
    assert pending(production) and sender.statuses == {202}
    redis.start()
    sender.assert_nothing_is_lost_or_doubled()


def test_events_are_accepted_while_redis_hangs(production, redis, sender):
    redis.process.send_signal(signal.SIGSTOP)
    try:
        assert [sender.send() for _ in range(3)] == [202] * 3
    finally:
        redis.process.send_signal(signal.SIGCONT)
    sender.assert_nothing_is_lost_or_doubled()


def test_flushing_redis_loses_nothing(production, redis, sender):
    production.kill(*production.running("worker"))
    sender.send()
    redis.client().flushall()
    production.spawn("worker")
    with sender.under_load():
        wait_for(lambda: sender.select("id", "dailyrollup"))
        redis.client().flushall()
        sender.wait_for_more()
    sender.assert_nothing_is_lost_or_doubled()


def test_a_task_delivered_twice_counts_once_and_holds_no_event(production, redis, sender):
    production.kill(*production.running("worker"))
    broker = redis.client()
    broker.delete("tokenbook")

    def wakeup():
        production.query("DELETE FROM ingest_batch")
        sender.send(0)
        return broker.lindex("tokenbook", 0)

    message = wait_for(wakeup)  # a web process that saw Redis fail pauses its wake-ups
    assert b"test-model" not in message and len(message) < 1500
    broker.lpush("tokenbook", *[message] * 5)
    production.spawn("worker")
    sender.assert_nothing_is_lost_or_doubled()


def test_a_postgresql_crash_is_answered_with_503_and_needs_no_restart(production, postgres, sender):
    with sender.under_load():
        postgres.stop()
        refused = production.post(sender.key, batch(0))
        health = production.http.get("/healthz")
        postgres.start()
        sender.wait_for_more()
    assert (refused.status_code, refused.headers["Retry-After"], health.status_code) == (503, "5", 503)
    sender.assert_nothing_is_lost_or_doubled()


def test_two_hosts_working_on_the_same_sessions_agree_with_one(production, sender, tmp_path):
    urls = {name: production.env[name] for name in ("DATABASE_URL", "REDIS_URL")}
    with Deployment(tmp_path, **urls) as other, ThreadPoolExecutor(6) as pool:
        wait_for(lambda: "worker is running" in other.log.read_text())
        numbers = [number * 7 % 40 for number in range(80)]  # out of order, and each twice
        assert set(pool.map(sender.send, numbers, [production.url, other.url, other.url] * 80)) == {202}
        production.settle()
    sender.assert_nothing_is_lost_or_doubled()
    alone = Sender(production)
    for number in range(40):
        alone.send(number)
    production.settle()
    figures = "session_id, requests, cost, saved, lost, exempt_input, first_seen, last_seen"
    assert sorted(sender.select(figures, "session")) == sorted(alone.select(figures, "session"))


def test_repricing_during_ingest_leaves_every_request_at_the_new_price(production, sender):
    with sender.under_load(threads=1):
        production.set_prices(DOUBLED)
        production.manage("reprice")
        sender.wait_for_more()
    production.settle()
    production.set_prices()
    sender.assert_nothing_is_lost_or_doubled(cost=2 * EVENT_COST)


def test_repricing_cannot_miss_a_batch_that_waits_for_the_lock_while_prices_change(production, sender):
    with production.holding(f"SELECT id FROM ingest_project WHERE name = '{sender.project}' FOR UPDATE") as reached:
        sender.send()
        reached()
        production.set_prices(DOUBLED)
    production.settle()
    production.set_prices()
    sender.assert_nothing_is_lost_or_doubled(cost=2 * EVENT_COST)


def test_a_full_disk_under_postgresql_delays_events_and_sets_none_aside(redis, tmp_path):
    with (
        Postgres() as postgres,
        Deployment(tmp_path, DATABASE_URL=postgres.new_database(), REDIS_URL=redis.url(1)) as server,
    ):
        server.set_prices()
        sender = Sender(server)
        postgres.stop()
        postgres.start(largest_file=1_100_000)
        with sender.under_load():
            wait_for(lambda: "drain will be tried again: could not extend file" in server.log.read_text())
        assert pending(server)
        postgres.stop()
        postgres.start()
        sender.assert_nothing_is_lost_or_doubled()


def test_a_full_disk_under_sqlite_is_answered_with_503_until_there_is_room(embedded):
    def limit_files(size):
        (server,) = embedded.processes
        for pid in Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split():
            resource.prlimit(int(pid), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    sender = Sender(embedded)
    with sender.under_load():
        limit_files((embedded.data / "tokenbook.sqlite3-wal").stat().st_size + 100_000)
        wait_for(lambda: 503 in sender.statuses)
        limit_files(resource.RLIM_INFINITY)
        sender.wait_for_more()
    sender.assert_nothing_is_lost_or_doubled()


def spans(*numbers):
    """For each number, a wrapper with no response id and the call inside it."""
    pairs = [
        (span(2 * n, OPENINFERENCE, at=n), span(2 * n + 1, SDK | {"gen_ai.response.id": f"msg_{n:024}"}, 2 * n, n))
        for n in numbers
    ]
    return [("/v1/traces", export(*views)) for views in zip(*pairs, strict=True)]


def log_lines(*numbers):
    """For each number, a subagent's replay of a message and the message itself."""
    replays = [answer(n, requestId=f"req_again_{n}", agentId="a") for n in numbers]
    parts = [{"lines": lines} for lines in (replays, [answer(n) for n in numbers])]
    return [("/api/v1/agent-logs", json.dumps(part)) for part in parts]


def deliver(server, key, path, body):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with suppress(httpx.TransportError):
        return server.http.post(path, content=body, headers=headers).status_code


@pytest.mark.parametrize("views_of", [spans, log_lines])
def test_a_full_inbox_refuses_an_original_and_keeps_its_duplicate(postgres, redis, tmp_path, views_of):
    settings = {"DATABASE_URL": postgres.migrated_database(), "REDIS_URL": redis.url(2), "TOKENBOOK_MAX_BACKLOG": "1"}
    with Deployment(tmp_path, **settings) as server:
        server.kill(*server.running("worker"))
        sender, (duplicate, original) = Sender(server), views_of(1)
        assert deliver(server, sender.key, *duplicate) in (200, 202)
        wait_for(lambda: deliver(server, sender.key, *duplicate) == 503)  # a duplicate is held to the limit too
        time.sleep(1)  # each web process counts the backlog once a second
        assert deliver(server, sender.key, *original) == 503
        server.spawn("worker")
        server.settle()
        (first,) = sender.select("call_id", "request")
        for view in (original, duplicate):
            wait_for(lambda view=view: deliver(server, sender.key, *view) in (200, 202))
            server.settle()
            (now,) = sender.select("call_id", "request")
            assert now != first
        server.manage("verify")


@pytest.mark.parametrize("views_of", [spans, log_lines])
def test_a_worker_killed_while_replacing_duplicates_loses_none(production, sender, views_of):
    duplicates, originals = views_of(*range(1, 21))
    deliver(production, sender.key, *duplicates)
    production.settle()
    before = sorted(sender.select("call_id", "request"))
    with production.holding("LOCK ingest_dailyrollup IN SHARE MODE") as reached:
        deliver(production, sender.key, *originals)
        reached()
        production.kill(*production.running("worker"))
    assert sorted(sender.select("call_id", "request")) == before and len(before) == 20
    production.spawn("worker")
    production.settle()
    after = sender.select("call_id", "request")
    assert len(after) == 20 and set(after).isdisjoint(before)
    production.manage("verify")


@pytest.mark.parametrize("views_of", [spans, log_lines])
def test_killing_everything_under_traces_or_logs_loses_nothing(production, sender, views_of):
    acknowledged = []

    def send_until_acknowledged(number):
        for view in views_of(*range(number * 10, number * 10 + 10)):
            wait_for(lambda view=view: deliver(production, sender.key, *view) in (200, 202))
            acknowledged.append(number)

    with ThreadPoolExecutor(3) as pool:
        sent = pool.map(send_until_acknowledged, range(1, 61))
        wait_for(lambda: len(acknowledged) >= 10)
        production.kill()
        production.start()
        list(sent)
    production.settle()
    assert sender.select("sum(requests)", "dailyrollup") == [(600,)]
    production.manage("verify")

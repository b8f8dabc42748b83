"""A real server under load, and the check that it kept its word."""

import contextlib
import json
import sqlite3
import threading
import uuid
from itertools import count

import httpx
import psycopg

from tests.events import MODEL, RATES, event
from tests.server import Server, wait_for

BATCH = 50
EVENT_COST = 14_500_000  # ticks: 100 uncached, 100 written and 100 output tokens


def batch(number):
    """Every batch has turns of the same seven sessions."""
    ids = range(number * BATCH, (number + 1) * BATCH)
    return [event(f"r{n}", write=100, at=n, session_id=f"s{n % 7}", user=f"u{n % 3}") for n in ids]


class Deployment(Server):
    def query(self, statement):
        if url := self.env.get("DATABASE_URL"):
            with psycopg.connect(url, autocommit=True) as link:
                cursor = link.execute(statement)
                return cursor.fetchall() if cursor.description else []
        with contextlib.closing(sqlite3.connect(self.data / "tokenbook.sqlite3", 20, isolation_level=None)) as link:
            return link.execute(statement).fetchall()

    def set_prices(self, rates=RATES):
        (self.folder / "prices.json").write_text(json.dumps({MODEL: rates}))
        self.manage("load_prices", "prices.json")

    def running(self, command):
        return [process for process in self.processes if command in process.args]

    @contextlib.contextmanager
    def holding(self, lock):
        """Stops PostgreSQL's other clients at a chosen statement. Gives a function that waits until one is there."""
        waiters = "FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
        with psycopg.connect(self.env["DATABASE_URL"]) as link:
            link.execute(lock)
            yield lambda: wait_for(lambda: self.query(f"SELECT pid {waiters}"))[0][0]


class Sender:
    """Sends numbered batches to a project of its own, and remembers which were acknowledged."""

    def __init__(self, server):
        self.server, self.project = server, f"project-{uuid.uuid4().hex[:8]}"
        self.key = server.manage("create_key", self.project)
        self.numbers, self.acknowledged, self.statuses = count(), set(), set()

    def send(self, number=None, url=None):
        """Returns the status, or None if there was no answer."""
        number = next(self.numbers) if number is None else number
        address, headers = f"{url or self.server.url}/api/v1/events", {"Authorization": f"Bearer {self.key}"}
        with contextlib.suppress(httpx.TransportError):
            status = self.server.http.post(address, json=batch(number), headers=headers).status_code
            self.statuses.add(status)
            if status == 202:
                self.acknowledged.add(number)
            return status

    @contextlib.contextmanager
    def under_load(self, threads=3):
        stop = threading.Event()

        def keep_sending():
            while not stop.wait(0.03):
                self.send()

        senders = [threading.Thread(target=keep_sending) for _ in range(threads)]
        for thread in senders:
            thread.start()
        try:
            self.wait_for_more()
            yield
        finally:
            stop.set()
            for thread in senders:
                thread.join()

    def wait_for_more(self):
        wanted = len(self.acknowledged) + 10
        wait_for(lambda: len(self.acknowledged) >= wanted)

    def select(self, columns, table):
        project = f"SELECT id FROM ingest_project WHERE name = '{self.project}'"
        return self.server.query(f"SELECT {columns} FROM ingest_{table} WHERE project_id = ({project})")

    def assert_nothing_is_lost_or_doubled(self, cost=EVENT_COST):
        self.server.settle()
        stored = [request_id for (request_id,) in self.select("request_id", "request")]
        assert self.acknowledged and self.statuses <= {202, 503}
        assert {sent["request_id"] for number in self.acknowledged for sent in batch(number)} <= set(stored)
        calls = len(set(stored))
        assert self.select("sum(requests), sum(cost), sum(exempt_input)", "dailyrollup") == [
            (calls, calls * cost, 7 * 200)
        ]
        assert not self.select("error", "failedevent")
        self.server.manage("verify")

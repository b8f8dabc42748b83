"""`import_usage` and `reprice` share their work among processes."""

import json
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from tests.deployment import EVENT_COST, Deployment
from tests.events import RATES, event
from tests.server import wait_for

EVENTS = 23_000  # many batches of an import, and more than one part of a reprice
IMPORT = ("import_usage", "events.jsonl", "--project", "shop")
SUMS = "SELECT sum(requests), sum(cost), sum(exempt_input) FROM ingest_dailyrollup"


@pytest.fixture
def store(tmp_path):
    with (tmp_path / "events.jsonl").open("w") as file:
        for n in range(EVENTS):  # three at each moment, so that no part ends cleanly
            print(json.dumps(event(f"r{n}", write=100, at=n // 3, session_id=f"s{n % 7}")), file=file)
    store = Deployment(tmp_path)
    store.set_prices()
    yield store
    store.kill()


def helpers_of(command):
    return Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split()


def has_ended(pid):
    try:
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def test_a_killed_import_leaves_no_helper_and_the_rest_is_imported_and_repriced_once(store):
    command = store.spawn(*IMPORT)
    wait_for(lambda: store.query("SELECT id FROM ingest_request LIMIT 1"))
    helpers = helpers_of(command)
    command.kill()
    assert helpers
    wait_for(lambda: all(map(has_ended, helpers)))

    ((kept,),) = store.query("SELECT count(*) FROM ingest_request")
    assert f"Reports of calls: {EVENTS:,}. New requests in shop: {EVENTS - kept:,}." in store.manage(*IMPORT)
    assert store.query(SUMS) == [(EVENTS, EVENTS * EVENT_COST, 7 * 200)]

    store.set_prices({name: str(Decimal(rate) * 2) for name, rate in RATES.items()})
    assert f"{EVENTS:,} requests, $33.35 -> $66.7" in store.manage("reprice")
    assert store.query(SUMS) == [(EVENTS, 2 * EVENTS * EVENT_COST, 7 * 200)]
    store.manage("verify")


def test_an_import_says_that_its_project_was_deleted(store):
    store.query("CREATE TRIGGER gone AFTER INSERT ON ingest_request BEGIN UPDATE ingest_project SET deleted = 1; END")
    refused = store.manage(*IMPORT, check=False)
    assert (refused.returncode, refused.stderr) == (1, "The project was deleted.\n")


def test_an_import_says_that_the_store_is_damaged(store):
    path = store.data / "tokenbook.sqlite3"
    with closing(sqlite3.connect(path)) as link:
        (page,) = link.execute("SELECT rootpage FROM sqlite_master WHERE name = 'request_lane'").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    refused = store.manage(*IMPORT, check=False)
    assert refused.returncode == 1 and refused.stderr.startswith("The store is damaged")

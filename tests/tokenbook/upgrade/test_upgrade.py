import gzip
import json

import genai_prices
import pytest

from tests.deployment import Deployment
from tests.server import wait_for
from tests.tokenbook.upgrade.make import HERE, shown
from tokenbook.schedule import SCHEDULE

OLD = json.loads((HERE / "0.1.0.json").read_text())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """A server on the 0.1.0 store, once it has run the jobs that 0.1.0 left unfinished."""
    folder = tmp_path_factory.mktemp("upgraded")
    (folder / "data").mkdir()
    (folder / "data/tokenbook.sqlite3").write_bytes(gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes()))
    with Deployment(folder) as server:
        wait_for(lambda: not server.query("SELECT id FROM ingest_job WHERE finished_at IS NULL"))
        yield server


@pytest.fixture
def same_catalog():
    if genai_prices.__version__ != OLD["genai_prices"]:
        pytest.skip("The queued reprice may find new prices in this catalog.")


def test_unfinished_jobs_run_and_end_as_those_of_the_same_kind_did(upgraded):
    jobs = upgraded.query("SELECT kind, state, failures FROM ingest_job ORDER BY id")
    jobs = [(kind, state, json.loads(failures)) for kind, state, failures in jobs]
    assert jobs[7:] == [*jobs[:7], ("remove_bill", "done", [])]
    assert [failure["code"] for *_, failures in jobs[:7] for failure in failures] == [
        "catalog_not_fetched",
        "url_not_http",
        "demo_name_taken",
    ]
    assert not upgraded.query("SELECT id FROM ingest_bill")


def test_the_schedule_keeps_its_last_runs(upgraded):
    names = {name for (name,) in upgraded.query("SELECT name FROM ingest_lastrun")}
    assert names == {task.name for task in SCHEDULE} >= {"evaluate_alerts", "prune_old_requests"}


def test_receipts_jobs_and_the_price_log_read_as_they_did(upgraded, same_catalog):
    now = shown(upgraded)
    before = dict(OLD["shown"])
    log, old_log = now.pop("/prices/changes")[1:], before.pop("/prices/changes")[1:]
    authors = [author.removesuffix(" Command") for author in log[3::4]]
    queued, *rows = zip(log[::4], authors, log[1::4], strict=True)
    assert queued[2].startswith("Repriced all months")
    assert [cell for row in rows for cell in row] == old_log
    assert now == before
    assert "Settle the spend of shop" in upgraded.http.get("/settings/system").text


def test_a_reprice_at_unchanged_prices_changes_nothing(upgraded, same_catalog):
    results = upgraded.query("SELECT result FROM ingest_job WHERE kind = 'reprice' AND id > 7")
    assert [json.loads(result)["models"] for (result,) in results] == [[], []]

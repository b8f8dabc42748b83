"""`busy/` holds a store that 0.1.0 left with a pruned month, claims, queued jobs and a waiting inbox.

Its JSON file has what was `sent` to it, its `figures` once 0.1.0 had emptied the inbox, and `other_reports` of the same
calls, which it never saw. Each stage got the same traffic: events, nested spans, a subagent's replay and telemetry.
"""

import gzip
import json
from pathlib import Path

import pytest

from tests.deployment import Deployment
from tests.server import wait_for
from tests.stored.make import figures
from tests.stored.test_releases import as_then

BUSY = Path(__file__).parent / "busy"
STORY = json.loads((BUSY / "0.1.0.json").read_text())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("busy")
    (folder / "data").mkdir()
    (folder / "data/tokenbook.sqlite3").write_bytes(gzip.decompress((BUSY / "0.1.0.sqlite3.gz").read_bytes()))
    with Deployment(folder) as server:
        server.settle()
        yield server


def test_it_opens_whole_and_its_jobs_run(upgraded):
    wait_for(lambda: upgraded.query("SELECT state FROM ingest_job") == [("done",)] * 3)
    assert as_then(figures(upgraded, STORY["figures"]), STORY["figures"]) == STORY["figures"]
    upgraded.manage("verify")


def test_ids_that_it_stored_but_could_not_find_are_found(upgraded):
    key = upgraded.manage("create_key", "shop", "--scope", "read")
    for name in ("gateway-200", "chatcmpl-200"):
        assert len(upgraded.get(key, "requests", q=name)["results"]) == 1


def test_no_replay_and_no_other_report_counts_twice(upgraded):
    ingest_key, read_key = upgraded.keys("shop")

    def counted():
        months = [upgraded.get(read_key, f"months/{month}")["totals"] for month in ("2026-07", "2026-08")]
        return [(totals["requests"], totals["tokens"]["total"]) for totals in months]

    before = counted()
    for path, body in [*STORY["sent"], *STORY["other_reports"]]:
        upgraded.http.post(path, json=body, headers={"Authorization": f"Bearer {ingest_key}"}).raise_for_status()
        assert counted() == before
    upgraded.manage("verify")

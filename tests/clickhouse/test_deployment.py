"""A web host and a worker share ClickHouse, which goes away while events arrive."""

import os

import pytest

from tests import services
from tests.clickhouse.front import PASSWORD, Front
from tests.deployment import Deployment, Sender
from tests.events import MONTH
from tests.server import wait_for

AGREES_WITH_THE_ROLLUPS = """
from dashboard.queries.aggregate import aggregate, totals_of
from dashboard.queries.selection import Selection
from ingest.models import Project
from ingest.runtime.sql import snapshot

everything = Selection(tuple(Project.objects.values_list("pk", flat=True)))
for turn in range(4):
    with snapshot():
        copied, rolled_up = aggregate(everything, ["session_id"], limit=3).totals, totals_of(everything)
    assert copied == rolled_up and copied.requests, (copied, rolled_up)
"""


@pytest.fixture
def deployment(tmp_path_factory):
    if missing := services.missing():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"not installed: {', '.join(missing)}")
    with Front() as front, services.Postgres() as postgres, services.Redis() as redis:
        urls = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url(), "CLICKHOUSE_URL": front.url}
        with Deployment(tmp_path_factory.mktemp("host"), **urls) as host:
            host.set_prices()
            yield front, host


def test_the_worker_feeds_it_and_neither_an_outage_nor_a_crash_changes_a_figure(deployment):
    front, host = deployment
    sender = Sender(host)
    reader = {"Authorization": f"Bearer {host.manage('create_key', sender.project, '--scope', 'read')}"}

    def by(dimension):
        return host.http.get(f"/api/v1/months/{MONTH}", params={"group_by": dimension}, headers=reader)

    def health():
        return host.http.get("/healthz").raise_for_status().json()["clickhouse"]

    fed = []
    front.after = lambda statement: statement.startswith("INSERT INTO tokenbook_files") and fed.append(statement)
    with sender.under_load(threads=1):
        wait_for(lambda: fed)  # though no one has asked for anything
        host.manage("shell", "-v0", "-c", AGREES_WITH_THE_ROLLUPS)

        front.stop()
        wait_for(lambda: health() == "unavailable")
        sender.wait_for_more()
        assert by("model").status_code == 200
        assert "ClickHouse" in wait_for(lambda: (reply := by("user")).status_code == 503 and reply.json()["detail"])

        front.start()
        fed.clear()
        wait_for(lambda: fed and health() == "ok")
        host.kill()
    host.start()

    sender.assert_nothing_is_lost_or_doubled()
    users = by("user").raise_for_status().json()
    assert sum(group["requests"] for group in users["groups"]) == sender.select("count(*)", "request")[0][0]
    assert users["totals"] == by("model").json()["totals"]
    assert not list(host.data.glob("columns/*.parquet"))
    log = host.log.read_text()
    assert "ClickHouse is unavailable" in log and "Traceback" not in log and PASSWORD[:4] not in log

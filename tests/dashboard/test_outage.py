"""While ClickHouse is away, what the rollups know is shown, and what is missing is named."""

import socket
from uuid import uuid4

import pytest
import time_machine
from django.core.exceptions import ImproperlyConfigured

from dashboard.alerts import episodes
from dashboard.models import Alert, Budget
from ingest.columns.stores import Unavailable, store
from ingest.models import Key, Request
from tests.events import MODEL, MONTH, START, event
from tokenbook import environment

PASSWORD = "hunter2"
NAMED = "ClickHouse"


@pytest.fixture
def silent():
    """A port of our own, which refuses connections until it is told to listen."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


@pytest.fixture
def go_away(settings, silent, monkeypatch):
    for pause in ("PAUSE_SECONDS", "_SECONDS_BETWEEN_REPORTS"):  # so that neither ends during a test
        monkeypatch.setattr(f"ingest.columns.stores.clickhouse.server.{pause}", 10**6)

    def go():
        settings.CLICKHOUSE_URL = f"http://tokenbook:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/{uuid4()}"

    return go


@pytest.fixture
def traffic(send, project):
    with time_machine.travel(START + 3600, tick=False):
        send(*(event(f"r{n}", 3000, at=n, user="ada", tags={"team": "a"}, session_id=f"s{n % 2}") for n in range(9)))
        send(*(event(f"lone{n}", 3000, at=n) for n in range(40)))
        Budget.objects.create(project=project, dimension="user", value="ada", amount=1000, thresholds=[100])
        yield


def test_pages_show_what_the_rollups_know_and_name_the_rest(traffic, admin_client, go_away, caplog):
    go_away()
    request = Request.objects.order_by("pk").first()
    shown = [
        "/",
        "/months",
        "/explore",
        "/sessions",
        "/alerts",
        "/alerts/budgets",
        "/billing",
        f"/requests/{request.pk}",
    ]
    missing = ["/logs", "/explore?group_by=user", "/months?group_by=tag:team", "/?user=ada"]
    replies = {path: admin_client.get(path) for path in shown + missing}
    assert [path for path, reply in replies.items() if reply.status_code == 200] == shown
    assert all(replies[path].status_code == 503 and "NO_ANSWER" in replies[path].text for path in missing)
    assert all(NAMED in reply.text and PASSWORD not in reply.text for reply in replies.values())
    assert "Nothing. Every request" not in replies["/"].text and "1 budget for a user" in replies["/"].text
    assert "There are none yet" not in replies["/alerts/budgets"].text
    assert caplog.text.count("ClickHouse is unavailable") == 1 and PASSWORD not in caplog.text


def test_the_api_gives_the_same_totals_or_none(traffic, api, go_away, send, client, project):
    month = api(f"months/{MONTH}")
    go_away()
    assert api(f"months/{MONTH}") == month
    assert api("overview")["needs_attention_complete"] is False
    for path in ("requests", "budgets", "export/requests.csv", "export/requests.jsonl", "export/requests.parquet"):
        assert NAMED in api(path, 503)["detail"]
    assert NAMED in api(f"months/{MONTH}/export.csv", 503, group_by="user")["detail"]
    assert NAMED in api("explore.csv", 503, group_by="user")["detail"]

    send(event("during"))
    assert api(f"months/{MONTH}")["totals"]["requests"] == 50
    health = client.get("/healthz")
    assert (health.status_code, health.json()) == (200, {"pending": 0, "clickhouse": "unavailable"})
    metrics = client.get("/metrics", headers={"Authorization": f"Bearer {Key.issue(project, 'read')}"})
    assert "tokenbook_clickhouse_up 0.0" in metrics.text


def test_a_users_alert_stays_open_and_other_budgets_are_still_checked(traffic, project, go_away):
    def open_alerts():
        episodes.evaluate_project(project.pk, Alert.Kind.BUDGET)
        return sorted(alert.details["dimension"] for alert in Alert.objects.filter(resolved_at=None))

    assert open_alerts() == ["user"]
    go_away()
    Budget.objects.create(project=project, dimension="model", value=MODEL, amount=1000, thresholds=[100])
    assert open_alerts() == ["model", "user"]


def test_only_the_first_query_waits_for_a_server_that_hangs(db, go_away, silent, monkeypatch):
    monkeypatch.setattr("ingest.columns.stores.clickhouse.server.QUICK_SECONDS", 1)
    silent.listen()
    go_away()
    for ask in (store().ping, store().files, store().files):
        with pytest.raises(Unavailable, match="NO_ANSWER"):
            ask()
    silent.setblocking(False)
    silent.accept()[0].close()
    with pytest.raises(BlockingIOError):
        silent.accept()


@pytest.mark.parametrize(
    "url",
    ["tcp://u:hunter2@host", "http://u:hunter2/x@host", "http://u:1#hunter2@host", "http://u:hunter2@", "hunter2"],
)
def test_a_wrong_address_is_not_quoted(monkeypatch, url):
    monkeypatch.setenv("CLICKHOUSE_URL", url)
    with pytest.raises(ImproperlyConfigured, match="CLICKHOUSE_URL must be like") as refusal:
        environment.clickhouse_url()
    assert PASSWORD not in str(refusal.value) and not refusal.value.__context__


@pytest.mark.parametrize("option", ["cacert", "max_memory_usage", "query_limit", "port"])
def test_an_option_that_would_fail_or_change_answers_is_refused_by_name(monkeypatch, option):
    url = f"https://tokenbook:{PASSWORD}@clickhouse.internal:8443/tokenbook?cluster=main&ca_cert=/etc/ca.pem"
    monkeypatch.setenv("CLICKHOUSE_URL", url)
    assert environment.clickhouse_url() == url
    monkeypatch.setenv("CLICKHOUSE_URL", f"{url}&{option}=1")
    with pytest.raises(ImproperlyConfigured, match=f"does not take the option '{option}'") as refusal:
        environment.clickhouse_url()
    assert PASSWORD not in str(refusal.value)

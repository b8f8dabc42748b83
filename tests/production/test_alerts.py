"""Every alert, on real servers and the real clock, from the event to the inbox."""

import json
import time
from collections import Counter

import pytest

from dashboard.models import Alert
from tests import receivers
from tests.deployment import Deployment
from tests.faults import hour_of
from tests.server import free_port, wait_for

SET_UP = """
from dashboard.models import *
from ingest.models import Key
project, spiky = (Project.objects.create(name=name) for name in ("shop", "spiky"))
Budget.objects.create(project=project, dimension="user", value="ada", amount=10**10, thresholds=[80, 100])
Destination.objects.create(kind="webhook", address="{url}")
Destination.objects.create(kind="email", address="ada@example.com")
print(Key.issue(project, "ingest"), Key.issue(spiky, "ingest"))
"""


@pytest.fixture(params=["embedded", "production"])
def urls(request):
    if request.param == "embedded":
        return {}
    postgres, redis = map(request.getfixturevalue, ("postgres", "redis"))
    return {"DATABASE_URL": postgres.migrated_database(), "REDIS_URL": redis.url()}


def add_a_rival(server):
    server.spawn(*(["worker"] if "REDIS_URL" in server.env else ["serve", "--port", free_port()]))


def run_the_schedule(server):
    """Without waiting for the next minute."""
    jobs = "FROM ingest_lastrun WHERE name IN ('evaluate_alerts', 'send_alerts')"
    server.query(f"DELETE {jobs}")
    wait_for(lambda: len(server.query(f"SELECT name {jobs}")) == 2)


def send_every_fault(server, shop, spiky):
    hour = int(time.time()) // 3600
    faults = {"drops": {"hits": 0}, "strips": {"stripped": True}, "bills": {"markup": 2, "user": "ada"}}
    past = [call for ago in range(1, 7) for name in faults for call in hour_of(hour - ago, provider=name)]
    present = [call for name, fault in faults.items() for call in hour_of(hour, provider=name, **fault)]
    server.post(shop, past + present + hour_of(hour, model="brand-new")).raise_for_status()
    past = [call for ago in range(1, 72) for call in hour_of(hour - ago, 1)]
    server.post(spiky, past + hour_of(hour, 10, prompt=900_000)).raise_for_status()
    server.settle()


def test_each_alert_fires_once_across_a_restart_and_with_two_workers(urls, tmp_path):
    with receivers.webhook() as hook, receivers.mail_server() as smtp:
        env = {"TOKENBOOK_ALLOW_PRIVATE_HOSTS": "127.0.0.1", "TOKENBOOK_EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}"}
        with Deployment(tmp_path, **urls, **env) as server:

            def unsent(count):
                run_the_schedule(server)
                return server.query("SELECT count(*), count(sent_at) FROM dashboard_delivery") == [(12, 12 - count)]

            add_a_rival(server)
            server.set_prices()
            hook.status = 503
            send_every_fault(server, *server.manage("shell", "-v0", "-c", SET_UP.format(url=hook.url)).split())
            wait_for(lambda: unsent(6))
            server.kill()
            refused, hook.status = len(hook.posts), 200
            server.query("UPDATE dashboard_delivery SET due_at = 1 WHERE sent_at IS NULL")
            server.start()
            add_a_rival(server)
            wait_for(lambda: unsent(0))
            assert unsent(0) and unsent(0)
            once = Counter(Alert.Kind.values)
            assert Counter(kind for (kind,) in server.query("SELECT kind FROM dashboard_alert")) == once
            assert Counter(json.loads(body)["data"]["kind"] for _, body in hook.posts[refused:]) == once
            assert len({headers["webhook-id"] for headers, _ in hook.posts}) == len(smtp.mails) == 6
            assert "hush-hush" not in (log := server.log.read_text()) and "Traceback" not in log

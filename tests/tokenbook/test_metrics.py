import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from ingest.models import Batch, Key, Project
from ingest.times import now
from tests.events import event


@pytest.fixture
def scrape(client):
    return lambda key: client.get("/metrics", headers={"Authorization": f"Bearer {key}"})


def values(reply, name, label="project"):
    (family,) = (family for family in text_string_to_metric_families(reply.text) if family.name == name)
    return {sample.labels[label]: sample.value for sample in family.samples}


def test_a_read_key_sees_its_project_and_the_metrics_key_sees_all(scrape, project, send, settings):
    other = Project.objects.create(name='other "one"\\')
    send(event("a"), event("b", read=1000))
    send(event("a"), to=other)
    Batch.objects.create(project=project, arrived=now() - 90 * 10**6, events=7, reports=b"")
    own = scrape(Key.issue(project, "read"))
    assert values(own, "tokenbook_spend_usd") == {"shop": 0.0026}
    assert values(own, "tokenbook_tokens", "bucket")["cache_read"] == 1000
    assert values(own, "tokenbook_backlog_events") == {"shop": 7}
    assert values(own, "tokenbook_backlog_age_seconds")["shop"] >= 90
    settings.METRICS_KEY = "operator"
    assert values(scrape("operator"), "tokenbook_requests") == {"shop": 2, other.name: 1}


def test_metrics_need_a_key_that_may_read(scrape, client, project):
    revoked = Key.issue(project, "read")
    Key.objects.update(revoked_at=timezone.now())
    Key.issue(project, "read")
    replies = [client.get("/metrics"), *map(scrape, ("", "wrong", revoked, Key.issue(project, "ingest")))]
    assert {reply.status_code for reply in replies} == {401}

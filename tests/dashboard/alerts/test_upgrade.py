"""`stored_by_0.1.0.json` holds rows that 0.1.0 wrote while its webhook was down, and what its API said of them."""

import json
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from dashboard.alerts import delivery
from dashboard.alerts.episodes import evaluate
from dashboard.models import Alert, Budget, Delivery, Destination, SavedView
from tests import receivers

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def stored():
    return json.loads(Path(__file__).with_name("stored_by_0.1.0.json").read_text())


@pytest.fixture
def upgrade(project, stored):
    def run():
        with connection.schema_editor() as editor:
            for model in (SavedView, Delivery, Destination, Alert, Budget):
                editor.delete_model(model)
        call_command("migrate", "dashboard", "zero", fake=True, verbosity=0)
        call_command("migrate", "dashboard", "0001", verbosity=0)
        old_apps = MigrationLoader(connection).project_state(("dashboard", "0001_initial")).apps
        for name in ("Budget", "Alert", "Destination", "Delivery"):
            for row in stored[name]:
                owner = {"project_id": project.pk} if row.get("project_id") else {}
                old_apps.get_model("dashboard", name).objects.create(**row | owner)
        call_command("migrate", "dashboard", verbosity=0)

    return run


def reworded(value):
    """A cause is stored as a code, so an old alert takes today's words for it."""
    return json.loads(json.dumps(value).replace("A markup, or unexplained", "A different rate, or unexplained"))


def as_0_1_0_gave_them(alerts):
    return [{name: value for name, value in alert.items() if name != "explain_url"} for alert in alerts]


def test_every_alert_becomes_parameters_and_reads_as_it_did(upgrade, stored, api):
    upgrade()
    assert as_0_1_0_gave_them(api("alerts")["results"]) == reworded(stored["api"])
    assert {alert.details["code"] for alert in Alert.objects.all()} == set(Alert.Kind.values)
    assert Alert.objects.get(subject="cheap").details == {
        "code": "billing_drift",
        "provider": "cheap",
        "first_day": "2026-08-11",
        "requests": 40,
        "models": ["test-model"],
        "more_models": 0,
        "billed": 5_300_000_000,
        "computed": 17_700_000_000,
        "overcharge": -12_400_000_000,
        "cause": "other",
    }


def test_waiting_messages_are_sent_as_they_were_queued(upgrade, stored, clock, settings):
    upgrade()
    clock.skip(10 * 24)
    settings.ALLOW_PRIVATE_HOSTS = ["127.0.0.1"]
    with receivers.webhook() as hook:
        Destination.objects.update(address=hook.url)
        delivery.send_due()
    sent = {headers["webhook-id"]: json.loads(body) for headers, body in hook.posts}
    for message in sent.values():
        message["data"].pop("explain_url", None)
    assert sent == {"msg_" + row["message_id"].replace("-", ""): row["message"] for row in reworded(stored["Delivery"])}
    assert all(row.details["code"] == row.alert.kind for row in Delivery.objects.all())


def test_failures_become_codes_and_read_as_they_did(upgrade, stored):
    upgrade()
    destinations = Destination.objects.order_by("pk")
    assert [row.failure for row in destinations] == [row["failure"] for row in stored["Destination"]]
    assert [row.last_failure["code"] for row in destinations[1:]] == [
        "webhook_status",
        "webhook_redirect",
        "host_not_public",
        "no_mail_server",
    ]


def test_sentences_that_do_not_parse_are_kept(upgrade, stored, api):
    for row in stored["Alert"] + stored["api"]:
        row["change"] = "Edited {by} hand."
    upgrade()
    assert as_0_1_0_gave_them(api("alerts")["results"]) == reworded(stored["api"])


def test_open_alerts_are_still_followed_to_their_end(upgrade, stored, clock):
    upgrade()
    clock.skip(40 * 24)
    Budget.objects.all().delete()
    Destination.objects.all().delete()
    evaluate()
    assert not Alert.objects.filter(resolved_at=None).exists()
    assert Alert.objects.count() == len(stored["Alert"])

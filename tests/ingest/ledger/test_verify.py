import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import F

from ingest.ledger.verify import adopt_time_zone, repair, verify
from ingest.models import BlockStamp, CallKey, DailyRollup, HourlyRollup, Project, Request, Session
from tests.events import MONTH, event


@pytest.fixture
def traffic(send):
    send(*(event(f"r{n}", write=5000, at=n * 400, session_id=f"s{n % 2}" * (n < 5), user="ada") for n in range(6)))
    send(event("r0", write=5000, response={"id": "chatcmpl-7"}))


@pytest.mark.parametrize(
    "damage",
    [
        lambda: DailyRollup.objects.update(output=F("output") + 1),
        lambda: DailyRollup.objects.update(model="other"),
        lambda: HourlyRollup.objects.all().delete(),
        lambda: Session.objects.update(lost=0),
        lambda: Session.objects.all().delete(),
        lambda: BlockStamp.objects.all().delete(),
        lambda: Request.objects.update(verdict="hit", lost=0),
        lambda: Request.objects.update(spend=1),
        lambda: CallKey.objects.create(project_id=1, role="id", name="x", timestamp=1, request_pk=10**9),
        lambda: CallKey.objects.all().delete(),
        lambda: CallKey.objects.update(name="other"),
    ],
)
def test_any_damage_is_found_and_repaired(traffic, api, damage):
    def figures():
        return (
            api(f"months/{MONTH}"),
            api(f"months/{MONTH}", group_by="user"),
            api("sessions"),
            api("requests", user="ada"),
            api("requests", q="chatcmpl-7"),
        )

    before = figures()
    damage()
    with pytest.raises(CommandError):
        call_command("verify")
    call_command("verify", "--repair")
    call_command("verify")
    assert figures() == before


def test_a_repair_keeps_what_was_recorded_after_the_comparison(traffic, send, project, api):
    DailyRollup.objects.all().delete()
    findings = verify(project.pk)
    send(event("later"))
    repair(project.pk, findings)
    assert api(f"months/{MONTH}")["totals"]["requests"] == 7


def test_another_time_zone_moves_days_and_months(send, project, api, settings):
    send(event("a", timestamp="2026-07-31T18:20:00Z", user="ada"))
    assert api("months/2026-07", group_by="user")["totals"]["requests"] == 1
    settings.TIME_ZONE = "Asia/Kathmandu"
    adopt_time_zone(project.pk, "Asia/Kathmandu")
    assert api("months/2026-07")["totals"]["requests"] == 0
    assert [group["key"] for group in api("months/2026-08", group_by="user")["groups"]] == ["ada"]
    assert not verify(project.pk).differences


def test_a_project_is_verified_without_reading_the_others(send, project):
    if connection.vendor != "sqlite":
        pytest.skip("counts SQLite's steps")

    def steps():
        taken = []
        connection.connection.set_progress_handler(lambda: taken.append(1), 100)
        verify(project.pk)
        connection.connection.set_progress_handler(None, 100)
        return len(taken)

    send(*(event(f"r{n}", session_id=f"s{n % 5}") for n in range(50)))
    alone = steps()
    send(*(event(f"r{n}", session_id=f"s{n % 50}") for n in range(3000)), to=Project.objects.create(name="other"))
    assert steps() < alone * 1.5

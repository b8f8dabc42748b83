import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from ingest.intake import recording
from ingest.ledger.verify import verify
from ingest.models import Batch, FailedEvent, Key, Project, Request
from ingest.runtime import jobs
from ingest.times import now
from tests.events import MONTH, event

NEW = {"new_password1": "a long enough phrase", "new_password2": "a long enough phrase"}


def secret(reply):
    assert "no-store" in reply["Cache-Control"]
    return re.search(r'<code id="secret">(.*?)</code>', reply.text)[1]


def signed_in(username, password):
    client = Client()
    return client if client.post("/login", {"username": username, "password": password}).status_code == 302 else None


def test_a_key_is_shown_once_works_in_its_scope_and_stops_when_revoked(admin_client, client, project):
    page = f"/settings/projects/{project.pk}"
    key = secret(admin_client.post(f"{page}/keys", {"key-scope": "read", "key-name": "<b>Finance"}))
    headers, listed = {"Authorization": f"Bearer {key}"}, admin_client.get(page).text
    assert key not in listed and "&lt;b&gt;Finance" in listed
    assert client.get("/api/v1/requests", headers=headers).status_code == 200
    assert client.post("/api/v1/events", headers=headers).status_code == 403
    admin_client.post(f"/settings/keys/{Key.objects.get().pk}/revoke")
    assert client.get("/api/v1/requests", headers=headers).status_code == 401


@pytest.mark.parametrize("name", ["", "shop", " shop ", "a\nb", "a\0b", "x" * 201])
def test_a_bad_project_name_is_refused_with_a_reason(admin_client, project, name):
    assert 'class="error"' in admin_client.post("/settings/projects", {"name": name}).text
    assert Project.objects.count() == 1


def test_the_subscription_switch_settles_past_spend_both_ways(admin_client, project, send, api):
    send(event("estimated", session_id="s", user="ada"), event("billed", billed_cost="0.5"))
    for form, spend in (({"subscription": "on"}, "0.5"), ({}, "0.5012")):
        admin_client.post(f"/settings/projects/{project.pk}", {"name": "renamed"} | form)
        jobs.run_waiting()
        totals = api(f"months/{MONTH}")["totals"]
        assert (totals["spend"], totals["cost"], verify(project.pk).differences) == (spend, "0.0024", {})
    assert "Settle the spend of renamed" in admin_client.get("/settings/system").text


def test_a_new_user_sees_their_projects_until_removed_or_deactivated(admin_client, project):
    password = secret(admin_client.post("/settings/users", {"username": "ada", "projects": project.pk}))
    ada = signed_in("ada", password)
    assert "shop" in ada.get("/settings").text and ada.get("/settings/users").status_code == 403
    admin_client.post(f"/settings/projects/{project.pk}", {"name": "shop"})
    assert "shop" not in ada.get("/settings").text
    admin_client.post(f"/settings/users/{User.objects.get(username='ada').pk}", {"username": "ada"})
    assert ada.get("/settings").status_code == 302 and not signed_in("ada", password)


def test_staff_cannot_lock_themselves_out(admin_client, admin_user):
    admin_client.post(f"/settings/users/{admin_user.pk}", {"username": "boss"})
    assert User.objects.values_list("username", "is_staff", "is_active").get() == ("boss", True, True)


def test_staff_set_anothers_password_if_it_is_strong(admin_client):
    url = f"/settings/users/{User.objects.create_user('ada').pk}/password"
    assert "too short" in admin_client.post(url, dict.fromkeys(NEW, "short")).text
    admin_client.post(url, NEW)
    assert signed_in("ada", NEW["new_password1"])


def test_changing_your_password_needs_the_old_one_and_ends_other_sessions(db):
    User.objects.create_user("ada", password="old")
    here, there = signed_in("ada", "old"), signed_in("ada", "old")
    assert "incorrectly" in here.post("/settings/password", NEW | {"old_password": "guess"}).text
    here.post("/settings/password", NEW | {"old_password": "old"})
    assert (here.get("/settings").status_code, there.get("/settings").status_code) == (200, 302)


def test_staff_see_the_backlog_and_its_age(admin_client, project):
    Batch.objects.create(project=project, arrived=now() - 7200 * 10**6, events=1234, reports=b"")
    page = admin_client.get("/settings/system").text
    assert "1,234" in page and "2 h" in page and "until a worker records them" in page
    assert "Figures are incomplete" in admin_client.get("/months").text


def test_staff_see_retry_and_discard_failed_events(admin_client, send, monkeypatch):
    with monkeypatch.context() as faulty:
        faulty.setattr(recording, "record", lambda *_: 1 / 0)
        send(event("a"), event("b"), event("c"))
    assert "ZeroDivisionError" in admin_client.get("/settings/system").text
    assert "3 events could not be recorded" in admin_client.get("/").text
    a, b, _ = FailedEvent.objects.order_by("call_id")
    admin_client.post(f"/settings/set-aside/{a.pk}/retry")
    admin_client.post(f"/settings/set-aside/{b.pk}/discard")
    assert Request.objects.get().request_id == "a"
    admin_client.post("/settings/set-aside/retry")
    jobs.run_waiting()
    assert (sorted(Request.objects.values_list("request_id", flat=True)), FailedEvent.objects.count()) == (
        ["a", "c"],
        0,
    )

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session

from dashboard import accounts
from dashboard.models import Budget, Destination
from ingest.intake import recording
from ingest.ledger.verify import verify
from ingest.models import Batch, FailedEvent, Key, Project, Request
from ingest.runtime import jobs
from ingest.times import now
from tests.events import MONTH, event
from tests.tokenbook.pages import filled, secret, set_member, signed_in

NEW = {"new_password1": "a long enough phrase", "new_password2": "a long enough phrase"}


def test_a_key_is_shown_once_works_in_its_scope_and_stops_when_revoked(admin_client, client, project):
    page = f"/settings/projects/{project.pk}"
    key = secret(admin_client.post(f"{page}/keys", {"key-scope": "read", "key-name": "<b>Finance"}, follow=True))
    headers, listed = {"Authorization": f"Bearer {key}"}, admin_client.get(page).text
    assert key not in listed and "&lt;b&gt;Finance" in listed
    assert client.get("/api/v1/requests", headers=headers).status_code == 200
    assert client.post("/api/v1/events", headers=headers).status_code == 403
    admin_client.post(f"/settings/keys/{Key.objects.get().pk}/revoke")
    assert client.get("/api/v1/requests", headers=headers).status_code == 401


@pytest.mark.parametrize("name", ["", "shop", "SHOP", " shop ", "a\nb", "a\0b", "x" * 201])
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
    password = secret(admin_client.post("/settings/users", {"username": "ada", "projects": project.pk}, follow=True))
    ada = signed_in("ada", password)
    assert "shop" in ada.get("/settings").text and ada.get("/settings/users").status_code == 403
    set_member(admin_client, "remove", project, User.objects.get(username="ada"))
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


@pytest.mark.parametrize("deactivated", ["in Settings", "by 0.1.0"])
def test_reactivating_a_user_revives_no_sign_in(admin_client, deactivated):
    user = User.objects.create_user("ada", password="old")
    browser, url = signed_in("ada", "old"), f"/settings/users/{user.pk}"
    if deactivated == "in Settings":
        admin_client.post(url, filled(admin_client, url, is_active=None))
    else:
        User.objects.filter(pk=user.pk).update(is_active=False)
    admin_client.post(url, filled(admin_client, url, is_active="on"))
    assert browser.get("/settings").status_code == 302
    assert signed_in("ada", "old") and admin_client.get("/settings").status_code == 200


def test_a_stale_project_form_changes_only_what_was_edited(admin_client, project):
    url = f"/settings/projects/{project.pk}"
    stale = filled(admin_client, url)
    set_member(admin_client, "add", project, User.objects.create_user("ada"), "editor")
    admin_client.post(url, filled(admin_client, url, subscription="on"))
    admin_client.post(url, stale | {"name": "store"})
    admin_client.post(url, stale)
    assert Project.objects.values_list("name", "subscription", "memberships__role").get() == ("store", True, "editor")


def test_a_stale_user_form_gives_back_no_rights_and_takes_no_project(admin_client, project):
    ada = User.objects.create_user("ada", is_staff=True)
    url = f"/settings/users/{ada.pk}"
    stale = filled(admin_client, url)
    admin_client.post(url, filled(admin_client, url, is_staff=None, is_active=None))
    set_member(admin_client, "add", project, ada)
    admin_client.post(url, stale | {"username": "ada.l"})
    ada.refresh_from_db()
    assert (ada.username, ada.is_staff, ada.is_active, ada.projects.get()) == ("ada.l", False, False, project)


def test_a_stale_budget_form_does_not_put_back_the_old_amount(admin_client, project):
    budget = Budget.objects.create(project=project, dimension="project", amount=10**10, thresholds=[80])
    url = f"/alerts/budgets/{budget.pk}"
    stale = filled(admin_client, url)
    admin_client.post(url, filled(admin_client, url, amount="5"))
    admin_client.post(url, stale | {"thresholds": "50"})
    assert Budget.objects.values_list("amount", "thresholds").get() == (5 * 10**10, [50])


def test_a_stale_member_form_neither_brings_back_nor_demotes_a_member(admin_client, project):
    ada = User.objects.create_user("ada")
    assert "no longer a member" in set_member(admin_client, "change", project, ada, "editor").text
    assert not ada.projects.exists()
    set_member(admin_client, "add", project, ada, "editor")
    assert "a member of shop already" in set_member(admin_client, "add", project, ada).text
    assert "does not exist" in set_member(admin_client, "change", project, ada, "owner").text
    assert ada.memberships.get().role == "editor"


@pytest.mark.parametrize(
    ("url", "form", "made"),
    [
        ("/settings/projects/{}/keys", {"key-scope": "ingest"}, Key.objects),
        ("/connect", {"project": "shop"}, Key.objects),
        ("/settings/users", {"username": "ada"}, User.objects.filter(is_staff=False)),
        ("/alerts/destinations", {"kind": "webhook", "address": "http://127.0.0.1:9/hook"}, Destination.objects),
    ],
    ids=["key", "connect", "password", "webhook"],
)
def test_a_secret_is_shown_once_on_a_page_that_is_safe_to_reload(admin_client, project, settings, url, form, made):
    settings.ALLOW_PRIVATE_HOSTS = ["127.0.0.1"]
    page = admin_client.post(url.format(project.pk), form).url
    assert admin_client.cookies["shown_once"]["httponly"]
    sessions = str([session.get_decoded() for session in Session.objects.all()])
    shown = secret(admin_client.get(page))
    assert shown not in sessions and shown not in admin_client.get(page).text and made.count() == 1


def test_a_secret_is_not_shown_to_the_next_user_of_the_browser(admin_client, project):
    page = admin_client.post(f"/settings/projects/{project.pk}/keys", {"key-scope": "ingest"}).url
    admin_client.force_login(User.objects.create_user("ada", is_staff=True))
    assert 'id="secret"' not in admin_client.get(page).text


@pytest.mark.parametrize(("first", "second"), [("Carol", "carol"), ("Ömer", "öMER"), ("straße", "STRASSE")])
def test_names_that_differ_only_in_case_are_one_name(admin_client, first, second):
    User.objects.create_user(first)
    other = User.objects.create_user("other")
    for url in ("/settings/users", f"/settings/users/{other.pk}"):
        assert f"There is a user {first} already" in admin_client.post(url, {"username": second}).text
    assert sorted(User.objects.values_list("username", flat=True)) == sorted(["admin", first, "other"])


def test_such_a_pair_from_before_is_pointed_out_and_still_works(admin_client):
    upper, _ = (User.objects.create_user(name, password=f"of {name}") for name in ("Carol", "carol"))
    assert signed_in("Carol", "of Carol") and signed_in("carol", "of carol") and not signed_in("carol", "of Carol")
    assert "differ only in letter case" in admin_client.get("/settings/users").text
    url = f"/settings/users/{upper.pk}"
    assert admin_client.post(url, filled(admin_client, url, is_active=None)).status_code == 302
    admin_client.post(url, filled(admin_client, url, username="Carol.B"))
    assert "differ only in letter case" not in admin_client.get("/settings/users").text


def test_two_staff_cannot_demote_each_other(admin_user):
    ada = User.objects.create_user("ada", is_staff=True)
    accounts.edit_user(ada, {"is_staff": False}, admin_user)
    with pytest.raises(accounts.AccountError, match="only active member of staff"):
        accounts.edit_user(admin_user, {"is_active": False}, ada)

"""Deleting projects and users, and erasing an end user's label."""

import json
import zlib

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management import CommandError
from django.test import Client

from dashboard.alerts.episodes import evaluate
from dashboard.models import Alert, Budget, Delivery, Destination
from ingest.intake import inbox, recording
from ingest.ledger import deletion, erasure
from ingest.ledger.pruning import prune
from ingest.models import Batch, BlockStamp, Change, FailedEvent, Job, Key, Project, ProjectDeleted, Request
from ingest.runtime import jobs
from ingest.sources import demo
from ingest.times import now
from tests.events import MONTH, START, event
from tests.tokenbook.pages import manage, signed_in
from tokenbook.housekeeping import resume_deletions

LABEL = 'Zoë "Z" <z@example.com>'
TRACE = "z@example"  # the same in JSON, and `z%40example` in a URL


def tables():
    """Every row of the product's own tables."""
    models = [model for model in apps.get_models() if model._meta.app_label in ("ingest", "dashboard")]
    return {model.__name__: list(model._base_manager.order_by("pk").values()) for model in models}


def holding(text):
    found = tables()
    found["Batch"] = [zlib.decompress(row["reports"]) for row in found["Batch"]]
    return {name for name, rows in found.items() if text in str(rows).replace("%40", "@")}


@pytest.fixture
def to_inbox(send, settings, monkeypatch):
    """Sends as with Redis, to a worker that has not woken yet."""

    def take(*events, **options):
        monkeypatch.setattr(inbox, "wake", lambda *_: None)
        before, settings.REDIS_URL = settings.REDIS_URL, "redis://unused"
        send(*events, **options)
        settings.REDIS_URL = before

    return take


@pytest.fixture
def fill(send, to_inbox, admin_client, admin_user, monkeypatch, tmp_path):
    """Gives a project rows in every table, with LABEL wherever a label can be."""

    def into(project):
        labels = {"user": LABEL, "tags": {"customer": LABEL, "plan": "pro"}}
        send(event("old", at=-(10**6), **labels), event("old-too", at=-(10**6), user="bob"), to=project)
        prune(project.pk, START * 10**6)
        send(*(event(f"t{n}", write=2000, at=n, session_id="s", **labels) for n in range(5)), to=project)
        send(event("twice", user="bob"), event("twice", output=1, upstream_request_id="u", **labels), to=project)
        send(
            event("twice", upstream_request_id="v"), event("now", timestamp=now(), billed_cost=5, **labels), to=project
        )
        for text in ("id,cost\nt0,2\nnone,3", "date,model,cost\n2026-08-15,m,4"):
            (tmp_path / "bill.csv").write_text(text)
            manage("import_bill", tmp_path / "bill.csv", "--project", project.name, "--provider", "anthropic")
        Destination.objects.create(project=project, kind="webhook", address="http://127.0.0.1:9/", origin="http://x")
        for budget in ({"dimension": "user"}, {"dimension": "tag", "tag": "customer"}):
            form = {"project": project.pk, "value": LABEL, "amount": 1, "thresholds": 100}
            admin_client.post("/alerts/budgets/new", form | budget)
        with monkeypatch.context() as faulty:
            faulty.setattr(recording, "record", lambda *_: {}[LABEL])
            send(event("failed", **labels), to=project)
        to_inbox(event("waiting", **labels), to=project)
        project.members.add(admin_user)
        manage("erase_end_user", "someone else", "--project", project.name, "--yes")
        return Key.issue(project, "ingest")

    return into


def post(key):
    return Client().post(
        "/api/v1/events", event("late"), "application/json", headers={"Authorization": f"Bearer {key}"}
    )


def but_the_record(found):
    return {name: rows for name, rows in found.items() if name not in ("Change", "Job")}


def test_deleting_a_project_leaves_no_row_of_it_and_every_row_of_another(admin_client, project, fill, settings):
    fill(project)
    before = but_the_record(tables())
    key = fill(lab := Project.objects.create(name="lab"))
    grown = {name for name, rows in tables().items() if rows != before.get(name)}
    assert grown >= {
        "Request",
        "BlockStamp",
        "CallKey",
        "Tombstone",
        "BillLine",
        "BillDay",
        "Delivery",
        "Erasure",
        "Batch",
    }
    url = f"/settings/projects/{lab.pk}/delete"
    assert "cannot be undone" in admin_client.get(url).text
    assert "nothing was deleted" in admin_client.post(url, {"name": "shop"}).text and Project.objects.count() == 2

    admin_client.post(url, {"name": "lab"})
    assert post(key).status_code == 401 and admin_client.get("/logs?project=lab").status_code == 404
    settings.METRICS_KEY = "metrics"
    for page in ("/settings/system", "/alerts", "/alerts/destinations", "/healthz", "/metrics"):
        assert admin_client.get(page, headers={"Authorization": "Bearer metrics"}).status_code == 200, page
    jobs.run_waiting()
    assert but_the_record(tables()) == before and not Job.objects.filter(state="failed").exists()
    manage("verify")


def test_an_interrupted_deletion_verifies_frees_the_name_and_is_resumed(project, send, monkeypatch):
    send(*(event(f"r{n}", at=n, user="ada", session_id="s") for n in range(7)))
    deletion.delete_project(project, "test")
    monkeypatch.setattr(deletion, "_PAGE", 2)
    with pytest.raises(ZeroDivisionError):
        deletion.finish_deletions(lambda done, total: 1 / (done - 4))
    Job.objects.update(state="failed", finished_at="2026-08-15T12:00:00Z")
    send(event("r6"), to=Project.objects.create(name="shop"))
    assert Request.objects.count() == 4 and manage("verify") == "shop: 1 requests, no differences\n"
    for _ in range(2):
        resume_deletions()
    jobs.run_waiting()
    assert [model.count() for model in (Project.with_deleted, Request.objects, BlockStamp.objects, Job.objects)] == [
        1,
        1,
        1,
        2,
    ]


def test_the_same_command_finishes_an_interrupted_deletion(project, send):
    send(event("a"))
    deletion.delete_project(project, "delete_project")
    assert manage("delete_project", "shop") == "Deleted the project shop.\n" and not Request.objects.exists()
    with pytest.raises(CommandError, match="There is no project"):
        manage("delete_project", "shop")


@pytest.mark.parametrize("finished", [False, True])
def test_work_in_flight_for_a_deleted_project_ends_cleanly(project, send, to_inbox, finished, caplog):
    job = jobs.enqueue(Job.Kind.SETTLE_SPEND, None, project_id=project.pk)
    deletion.delete_project(project, "test")
    if finished:
        deletion.finish_deletions()
    key = Key.issue(Project.objects.create(name="lab"), "ingest")
    with pytest.raises(ProjectDeleted):
        send(event("a"), event("b"))
    to_inbox(event("c"))
    inbox.drain(project.pk)
    assert prune(project.pk, now()) == 0 and post(key).status_code == 202
    jobs.run_waiting()
    job.refresh_from_db()
    assert job.failures[0]["code"] == "project_deleted" and not caplog.records
    assert not any(model.objects.filter(project_id=project.pk) for model in (Request, Batch, FailedEvent))


def test_a_sender_whose_key_was_already_checked_is_told(project, monkeypatch):
    key, record = Key.issue(project, "ingest"), recording.record

    def deleted_meanwhile(*args):
        deletion.delete_project(project, "test")
        record(*args)

    monkeypatch.setattr(recording, "record", deleted_meanwhile)
    reply = post(key)
    assert (reply.status_code, reply.json()) == (401, {"detail": "The project was deleted."})


def test_the_demo_stays_deleted_and_pages_work_with_no_project(admin_client, monkeypatch):
    monkeypatch.setattr(demo, "DAYS", 2)  # today may have no traffic yet
    manage("demo")
    admin_client.post("/demo")
    url = f"/settings/projects/{Project.objects.get().pk}/delete"
    assert url in admin_client.get("/settings").text
    admin_client.post(url, {"name": "demo"})
    jobs.run_waiting()
    assert not any(but_the_record(tables()).values())
    for page in ("", "logs", "sessions", "cache", "months", "billing", "prices", "alerts", "connect", "settings"):
        assert admin_client.get(f"/{page}").status_code == 200, page
    manage("demo")
    assert Request.objects.exists() and "no differences" in manage("verify")


@pytest.mark.parametrize("command", [("delete_project", "shop"), ("delete_user", "ada"), ("erase_end_user", "bob")])
def test_a_command_does_nothing_until_it_is_confirmed(project, monkeypatch, command):
    User.objects.create_user("ada")
    with pytest.raises(CommandError, match="add --yes"):
        manage(*command)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: "yes")
    with pytest.raises(CommandError, match="Nothing was changed"):
        manage(*command)
    assert not Change.objects.exists()
    monkeypatch.setattr("builtins.input", lambda _: command[1])
    manage(*command)
    assert Change.objects.get().author == command[0]


def test_a_deleted_user_is_gone_but_not_the_keys_that_they_made_as_staff(admin_client, admin_user, project):
    ada = User.objects.create_user("ada", password="old", is_staff=True)
    browser, key = signed_in("ada", "old"), Key.issue(project, "ingest", by=ada)
    jobs.enqueue(Job.Kind.RETRY_FAILED_EVENTS, ada)
    assert admin_client.post(f"/settings/users/{admin_user.pk}/delete", {"name": "admin"}).status_code == 403
    admin_client.post(f"/settings/users/{ada.pk}/delete", {"name": "ada"})
    assert (User.objects.get(), Session.objects.count(), Job.objects.get().user) == (admin_user, 1, None)
    assert browser.get("/settings").status_code == 302 and post(key).status_code == 202
    with pytest.raises(CommandError, match="only active member of staff"):
        manage("delete_user", "admin", "--yes")


def groups(api, by):
    found = api(f"months/{MONTH}", group_by=by)
    return {group.pop("key"): group for group in found["groups"]}, found["totals"]


def test_erasing_a_label_removes_it_everywhere_and_keeps_every_total(project, fill, api, admin_client):
    fill(project)
    fill(gone := Project.objects.create(name="gone"))
    deletion.delete_project(gone, "test")
    of_requests = {"Request", "MonthlyRollup", "Batch", "FailedEvent"}
    assert holding(TRACE) >= of_requests | {"Budget", "Alert", "Delivery", "Change"}
    before = {by: groups(api, by) for by in ("user", "tag:customer", "tag:plan", "day")}
    session = api("sessions/s")

    printed = manage("erase_end_user", LABEL, "--tag", "customer", "--yes")
    assert "requests (7), pruned requests (1), budgets (2), alerts (2), log entries (2)" in printed
    assert holding(TRACE) == set()
    for by, (by_key, totals) in before.items():
        renamed = {"(erased)" if key == LABEL else key: group for key, group in by_key.items()}
        assert groups(api, by) == (renamed, totals)
    assert json.dumps(api("sessions/s")) == json.dumps(session).replace(json.dumps(LABEL), '"(erased)"')
    assert api("requests", user=LABEL)["results"] == []

    inbox.drain(project.pk)
    admin_client.post("/settings/set-aside/retry")
    jobs.run_waiting()
    evaluate()
    manage("reprice")
    manage("verify")
    assert holding(TRACE) == set() and Request.objects.filter(user="(erased)").count() == 8
    assert not Alert.objects.filter(kind="budget", resolved_at=None) and not Budget.objects.exists()
    assert Delivery.objects.filter(event="alert.resolved").count() == 2
    assert all(admin_client.get(page).status_code == 200 for page in ("/alerts", "/settings/log"))
    assert manage("erase_end_user", LABEL, "--yes") == "shop: not found\n"


def test_only_that_label_in_that_project_is_erased_and_what_is_left_is_named(project, send):
    others = ["Ada", "ada2", "%", "(erased)"]
    events = [event("a", user="ada", session_id="ada", tags={"team": "ada"}), *(event(x, user=x) for x in others)]
    send(*events)
    send(*events, to=Project.objects.create(name="lab"))
    printed = manage("erase_end_user", "ada", "--project", "shop", "--yes")
    assert "requests (1)" in printed and "add --tag team" in printed and "a session has the same id" in printed
    assert sorted(Request.objects.filter(project=project).values_list("user", flat=True)) == sorted(
        [*others, "(erased)"]
    )
    assert Request.objects.get(user="ada").project.name == "lab"
    manage("verify")


def test_repeated_and_late_reports_do_not_bring_a_label_back_but_new_calls_keep_it(project, send):
    earlier = [event("dated", user=LABEL), event("undated", user=LABEL, timestamp=None)]
    send(*earlier)
    manage("erase_end_user", LABEL, "--yes")
    send(*earlier, event("dated", output=200, user=LABEL), event("late", user=LABEL), event("bob's", user="bob"))
    assert holding(TRACE) == set() and Request.objects.filter(user="(erased)").count() == 3
    send(event("new", user=LABEL, timestamp=None))
    assert Request.objects.get(user=LABEL).request_id == "new"
    manage("verify")


def test_an_interrupted_erasure_verifies_and_is_finished_by_another(project, send, monkeypatch):
    send(*(event(f"r{n}", write=2000, at=n, user=LABEL, session_id="s") for n in range(5)))
    monkeypatch.setattr(erasure, "_PAGE", 2)
    assert next(erasure.erase_from_requests(project.pk, erasure.EndUser(LABEL))) == 2
    manage("verify")
    assert "requests (3)" in manage("erase_end_user", LABEL, "--yes") and holding(TRACE) == set()


@pytest.mark.parametrize("label", ["", "x" * 201, "(erased)", "\udcff"])
def test_what_cannot_be_a_label_is_refused(project, label):
    with pytest.raises(CommandError, match="label"):
        manage("erase_end_user", label, "--yes")

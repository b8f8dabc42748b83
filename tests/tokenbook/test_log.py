import re

import time_machine
from django.contrib.auth.models import User

from dashboard import change_wording
from dashboard.alerts.episodes import evaluate
from dashboard.models import Alert, Budget, Destination
from ingest.models import Change, FailedEvent, Key, Project
from ingest.times import now
from tests.events import MODEL, START, event
from tests.tokenbook.pages import filled, import_bill, logged, manage, set_member
from tokenbook.housekeeping import prune_old_requests


def test_every_kind_has_a_sentence_and_one_topic():
    assert sorted(kind for kinds in change_wording.BY_TOPIC.values() for kind in kinds) == sorted(Change.Kind)


def test_changes_of_access_are_logged_once_each(admin_client, project):
    admin_client.post("/settings/users", {"username": "ada", "projects": project.pk})
    ada = User.objects.get(username="ada")
    url = f"/settings/users/{ada.pk}"
    admin_client.post(f"/settings/projects/{project.pk}/keys", {"key-scope": "read"})
    for _ in range(2):
        set_member(admin_client, "change", project, ada, "editor")
        admin_client.post(f"/settings/keys/{Key.objects.get().pk}/revoke")
        admin_client.post(url, filled(admin_client, url, username="eve", is_staff="on", is_active=None))
    admin_client.post(url, filled(admin_client, url, is_staff=None, is_active="on"))
    set_member(admin_client, "remove", project, ada)
    manage("reset_password", "eve")
    manage("delete_user", "eve", "--yes")
    key = manage("create_key", "shop").strip()
    admin_client.post("/alerts/destinations", {"kind": "email", "address": "ops@example.com"})
    admin_client.post(f"/alerts/destinations/{Destination.objects.get().pk}/remove")
    hint = Key.objects.get(scope="read").hint
    assert logged(admin_client, topic="access") == [
        ("Created the user ada", "", "admin"),
        ("Gave ada the role Reader", "shop", "admin"),
        (f"Made the read key {hint}…", "shop", "admin"),
        ("Gave ada the role Editor", "shop", "admin"),
        (f"Revoked the read key {hint}…", "shop", "admin"),
        ("Renamed the user ada to eve", "", "admin"),
        ("Made eve staff", "", "admin"),
        ("Deactivated eve", "", "admin"),
        ("Took staff rights from eve", "", "admin"),
        ("Reactivated eve", "", "admin"),
        ("Removed eve from the project", "shop", "admin"),
        ("Set the password of eve", "", "reset_password Command"),
        ("Deleted the user eve", "", "delete_user Command"),
        (f"Made the ingest key {key[:14]}…", "shop", "create_key Command"),
        ("Started sending alerts to ops@example.com", "", "admin"),
        ("Stopped sending alerts to ops@example.com", "", "admin"),
    ]


def test_changes_of_money_are_logged_from_pages_and_commands(admin_client, project, send, tmp_path):
    send(event("a", timestamp=now(), billed_cost=5, user="ada"))
    (file := tmp_path / "june.csv").write_text("id,cost\nx,2")
    for _ in range(2):
        manage("import_bill", file, "--project", "shop", "--provider", "anthropic")
    page = import_bill(admin_client, project, "{july}.csv").url
    admin_client.post(f"{page}/remove")
    budget = {"project": project.pk, "dimension": "user", "value": "ada", "amount": 1, "thresholds": "80, 100"}
    admin_client.post("/alerts/budgets/new", budget)
    evaluate()
    admin_client.post(f"/alerts/{Alert.objects.get().pk}/accept")
    admin_client.post(f"/alerts/budgets/{Budget.objects.get().pk}/remove")
    url = f"/settings/projects/{project.pk}"
    for box in ("on", "on", None):
        admin_client.post(url, filled(admin_client, url, subscription=box))
    assert [(sentence, author) for sentence, _, author in logged(admin_client, topic="money")] == [
        ("Imported the bill june.csv from anthropic, for $2.00", "import_bill Command"),
        ("Imported the bill {july}.csv from anthropic, for $9.00", "admin"),
        ("Removed the bill {july}.csv from anthropic, for $9.00", "admin"),
        ("Set the budget “User ada” to $1.00 a month (alerts: 80%, 100%)", "admin"),
        ("Accepted an alert as normal: Budget", "admin"),
        ("Removed the budget “User ada”, of $1.00 a month", "admin"),
        ("Marked the project as covered by a flat subscription", "admin"),
        ("Marked the project as paid by usage", "admin"),
    ]


def test_prices_and_the_rest_are_one_log_that_outlives_a_project(admin_client, project):
    url = f"/settings/projects/{project.pk}"
    admin_client.post(url, filled(admin_client, url, name="<b>store"))
    manage("reprice")
    failed = FailedEvent.objects.create(project=project, call_id="c1")
    admin_client.post(f"/settings/set-aside/{failed.pk}/discard")
    manage("delete_project", "<b>store", "--yes")
    first, *rest = logged(admin_client)
    assert first[0].startswith(f"Set the rule for {MODEL}")
    assert rest == [
        ("Renamed the project shop to <b>store", "<b>store", "admin"),
        ("Repriced all monthsChanged none of 0 requests", "", "reprice Command"),
        ("Discarded the failed event c1", "<b>store", "admin"),
        ("Deleted the project", "<b>store", "delete_project Command"),
    ]
    assert len(logged(admin_client, topic="prices")) == 2
    assert admin_client.get("/settings/log?topic=gossip").status_code == 400


def test_the_log_pages_and_filters_by_project(admin_client, project):
    lab = Project.objects.create(name="lab")
    for owner in [project] * 55 + [lab]:
        Key.issue(owner, "read")
    assert [len(logged(admin_client, **query)) for query in ({}, {"page": 2}, {"project": "lab"})] == [50, 7, 2]


def test_pruning_is_logged_when_it_deletes_and_the_schedules_once_a_day(admin_client, send, settings):
    send(*(event(f"r{hour}", at=hour * 3600, session_id=f"s{hour}" * (hour % 2)) for hour in range(40)))
    settings.RETENTION_DAYS = 1
    for hour in (0, 24, 25, 26, 50):
        with time_machine.travel(START + hour * 3600 + 60):
            prune_old_requests()
    with time_machine.travel(START + 100 * 3600):
        for _ in range(2):
            manage("prune", "--older-than", "1")
    found = [(re.search(r"(\d+) in all", text)[1], by) for text, _, by in logged(admin_client, topic="data")]
    assert found == [("3", "Tokenbook"), ("24", "Tokenbook"), ("13", "prune Command")]

import html
import json
import re

import pytest

from ingest.models import Key, Project
from tests.events import event

BACKEND = "django.contrib.auth.backends.ModelBackend"


@pytest.fixture
def staff(client, django_user_model):
    client.force_login(django_user_model.objects.create_user("boss", is_staff=True), BACKEND)
    return client


def post(client, secret, body, path="/api/v1/events"):
    return client.post(path, json.dumps(body), "application/json", headers={"Authorization": f"Bearer {secret}"})


def test_a_member_makes_no_key_and_sees_only_their_own_projects_arrivals(client, django_user_model, project):
    member = django_user_model.objects.create_user("ada")
    project.members.add(member)
    client.force_login(member, BACKEND)
    post(client, Key.issue(Project.objects.create(name="payroll"), "ingest"), event("a"))

    page = client.get("/connect").text
    assert "payroll" not in page and "<span data-project>shop<" in page
    assert "Upload it" not in page
    assert client.post("/connect", {"project": "shop"}).status_code == 403 and Key.objects.count() == 1
    assert client.get(f"/connect/arrival?key={Key.objects.get().pk}").status_code == 404
    assert client.get("/connect/arrival?key=soon").status_code == 400


def test_only_a_call_with_the_new_key_arrives_even_if_it_is_stored_already(staff, project):
    other_app, secret = Key.issue(project, "ingest"), Key.issue(project, "ingest")
    watch = f"/connect/arrival?key={Key.objects.latest('pk').pk}"
    post(staff, other_app, [event("a", model="theirs"), event("b", model="ours")])
    post(staff, secret, {"usage": 5})
    post(staff, secret, {"resourceSpans": []}, "/v1/traces")
    assert staff.get(watch).status_code == 204
    post(staff, secret, event("b", model="ours"))
    post(staff, secret, event("c", model="later"))
    assert "a call to ours" in staff.get(watch).text


@pytest.mark.parametrize(("query", "name"), [("", "a"), ("?project=shop", "shop"), ("?project=demo", "a")])
def test_commands_name_the_project_that_the_selector_shows(staff, project, query, name):
    Project.objects.bulk_create([Project(name="a"), Project(name="demo", generated=True)])
    page = staff.get(f"/connect{query}").text
    assert set(re.findall("<span data-project>(.*?)<", page)) == {name} and f" selected>{name}<" in page


def test_the_samples_raise_no_cache_problem_however_often_they_are_sent(staff, project, send):
    pages = html.unescape(staff.get("/connect").text + staff.get("/").text)
    samples = [
        json.JSONDecoder().raw_decode(pages, at.start())[0] for at in re.finditer(r'\{"(model|timestamp)"', pages)
    ]
    assert len(samples) == 3
    send(*samples * 10)
    assert re.findall(".{,80}being stripped", staff.get("/cache").text) == []

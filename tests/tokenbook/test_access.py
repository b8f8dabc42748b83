"""Walks every route that the URL resolver knows, so a route that is added later is held to the same rules."""

import re
import time
from datetime import timedelta
from html import unescape
from itertools import product

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import models
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from dashboard.alerts.details import Verbatim, to_json
from dashboard.models import Alert, Budget, SavedView
from ingest.models import Bill, Job, Key, Project
from tests.events import event

SECRET = re.compile(r"classified|7,?654,?321", re.I)  # only the other project's data holds these
NAME = "their-project"
MONTH = time.strftime("%Y-%m", time.gmtime())
PUBLIC = {"login", "language", "healthz", "api/v1/schema", "api/docs"}
REFUSALS = (401, 403, 404, 405)
TEXTS = ("r1", "r1/snippet", "s1", MONTH, f"{MONTH}/export.csv", NAME)
QUERIES = ({}, {"project": NAME}, {"q": "r1"}, {"session_id": "s1"}, {"month": MONTH, "group_by": "user"})
PARAMETER = re.compile(r"<(?:(\w+):)?\w+>")


def routes(patterns, prefix=""):
    for entry in patterns:
        route = prefix + str(entry.pattern)
        yield from routes(entry.url_patterns, route) if hasattr(entry, "url_patterns") else [route]


def owned(project):
    """Each model that belongs to a project, with the project's rows."""
    for model in apps.get_models():
        if any(field.name == "project" and field.related_model is Project for field in model._meta.fields):
            yield model, model.objects.filter(project=project)


def filler(field, project):
    if field is Alert._meta.get_field("details"):
        return to_json(Verbatim("classified", "classified", "classified"))
    if field is Budget._meta.get_field("dimension"):
        return "user"
    if field.is_relation:
        return project if field.related_model is Project else field.related_model.objects.first()
    if field.choices:
        return field.choices[0][0]
    kinds = {
        models.DateField: timezone.now(),
        models.DurationField: timedelta(1),
        models.CharField | models.TextField: "classified",
        models.JSONField: {},
        models.BinaryField: b"",
    }
    return next((value for kind, value in kinds.items() if isinstance(field, kind)), 1)


@pytest.fixture
def theirs(send):
    """Another project, with a row in every table that can hold one."""
    theirs = Project.objects.create(name=NAME)
    theirs.members.add(owner := User.objects.create(username="classified-user"))
    Key.issue(theirs, "read", "classified key")
    Job.objects.create(
        kind="settle_spend", user=owner, arguments={"project_id": theirs.pk}, state="done", result={"classified": 1}
    )
    fields = {"timestamp": time.time(), "user": "classified", "tags": {"classified": "x"}, "session_id": "s1"}
    send(event("r1", 7_654_321, **fields), event("r2", model="classified-model", billed_cost=1, **fields), to=theirs)
    for model, rows in owned(theirs):
        if not rows.exists():
            needed = [f for f in model._meta.fields if not (f.primary_key or f.has_default())]
            model.objects.create(**{f.name: filler(f, theirs) for f in needed if f.name == "project" or not f.null})
    return theirs


@pytest.fixture
def addresses(theirs):
    """Each route, with every id of the other project in each of its parameters."""
    ids = {theirs.pk, *Job.objects.values_list("pk", flat=True), *theirs.members.values_list("pk", flat=True)}
    ids |= {pk for _, rows in owned(theirs) for pk in rows.values_list("pk", flat=True)[:1] if isinstance(pk, int)}
    found = []
    for route in routes(get_resolver().url_patterns):
        assert not route.startswith("^"), f"{route}: use path(), whose parameters this test can fill"
        values = [ids if kind == "int" else TEXTS for kind in PARAMETER.findall(route)]
        found += [(route, "/" + PARAMETER.sub("{}", route).format(*chosen)) for chosen in product(*values)]
    return found


@pytest.fixture(params=["anonymous", "member", "ingest", "read"])
def outsider(request, project):
    """Someone with no access to the other project, and a function that makes their browser or program."""
    member = User.objects.create(username="member")
    project.members.add(member)
    key = Key.issue(project, request.param) if request.param in Key.Scope.values else None

    def connect():
        client = Client(headers={"Authorization": f"Bearer {key}"} if key else {})
        if request.param == "member":
            client.force_login(member)
        return client

    return request.param, connect


def everything():
    skipped = ("sessions", "axes")
    tables = [model for model in apps.get_models(include_auto_created=True) if model._meta.app_label not in skipped]
    return [[row | {"last_login": None} for row in model.objects.order_by("pk").values()] for model in tables]


def test_the_walk_finds_the_secrets_when_it_may(addresses, admin_client):
    pages = {"", "logs", "months", "requests/<int:pk>", "sessions/<int:pk>", "api/v1/requests/<path:request_id>"}
    assert {route for route, url in addresses if route in pages and SECRET.search(admin_client.get(url).text)} == pages


def test_no_route_shows_another_projects_data(addresses, outsider):
    who, connect = outsider
    client = connect()
    for (route, url), query in product(addresses, QUERIES):
        reply = client.get(url, query)
        text, where = reply.getvalue().decode(errors="replace"), f"{url} {query}"
        assert reply.status_code < 500 and not SECRET.search(text), where
        assert NAME not in text or NAME in where, where
        if route not in PUBLIC and who != "member" and not (who == "read" and re.match("api/v1/|metrics", route)):
            assert reply.status_code in REFUSALS or reply.get("Location", "").startswith("/login"), where


def test_no_route_lets_an_outsider_change_anything(addresses, outsider, theirs):
    _, connect = outsider
    before = everything()
    form = {"name": "new", "username": "new", "is_staff": "on", "scope": "read", "key-scope": "ingest"}
    for (_, url), project in product(addresses, (theirs.pk, NAME)):
        client = connect()
        for reply in (client.post(url, form | {"project": project}), client.put(url), client.delete(url)):
            assert reply.status_code < 500 and not SECRET.search(reply.getvalue().decode(errors="replace")), url
    SavedView.objects.filter(owner__username="member", project=None).delete()  # anyone may save a view of their own
    assert everything() == before


@pytest.fixture
def reader(theirs):
    Bill.objects.update(state=Bill.State.MATCHING)
    theirs.members.add(member := User.objects.create(username="reader"))
    return member


def test_no_route_lets_a_reader_change_anything_in_their_own_project(addresses, reader, theirs, client):
    before = everything()
    form = {
        "name": NAME,
        "username": "new",
        "is_staff": "on",
        "subscription": "on",
        "key-scope": "ingest",
        "action": "change",
        "user": reader.pk,
        "role": "editor",
        "provider": "anthropic",
        "model": "m",
        "dimension": "project",
        "amount": 1,
        "kind": "email",
        "address": "a@example.com",
    }
    for (_, url), project in product(addresses, (theirs.pk, NAME)):
        client.force_login(reader)
        bill = SimpleUploadedFile("bill.csv", b"id,cost\nr1,9")
        assert client.post(url, form | {"project": project, "file": bill}).status_code < 500, url
        assert client.get(url).status_code < 500, url
    SavedView.objects.filter(owner=reader).delete()  # their own, which nobody else sees
    assert everything() == before


def test_a_reader_is_shown_no_link_or_form_that_they_cannot_use(addresses, reader, client):
    client.force_login(reader)
    pages = [reply.text for _, url in addresses if "text/html" in (reply := client.get(url)).get("Content-Type", "")]
    links = {unescape(link) for page in pages for link in re.findall(r'<a [^>]*href="(/[^"]*)"', page)}
    assert len(links) > 20 and [link for link in links if client.get(link).status_code == 403] == []
    forms = [form for page in pages for form in re.findall(r'<form [^>]*method="post".*?</form>', page, re.S)]
    buttons = {button for form in forms for button in re.findall(r"<button[^>]*>(.*?)</button>", form)}
    assert buttons == {"中文", "Sign out", "Change password", "Create key", "Save"}


def test_no_page_takes_a_post_from_another_site(addresses, admin_user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    assert [url for _, url in addresses if client.post(url).status_code not in REFUSALS] == []

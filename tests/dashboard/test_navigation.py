import re

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from dashboard.navigation import SECTIONS
from ingest.models import Project

BADGE = "Demo data, not real spend"


def masthead(reply):
    return reply.text.partition("</header>")[0]


def current(reply):
    return re.findall(r'aria-current="\w+">([^<]+)', masthead(reply))


def test_every_page_opens_and_marks_its_place(admin_client, project):
    for section in SECTIONS:
        for page in section.pages:
            assert current(admin_client.get(reverse(page.url_name))) == [section.label, page.label]


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("/explain", ["Spend", "Overview"]),
        ("/months/2026-08/statement", ["Billing", "Statements"]),
        ("/requests/999", ["Requests", "Logs"]),
        ("/prices/rules", ["Settings", "Prices"]),
        ("/alerts/budgets/new", ["Alerts", "Budgets"]),
        ("/logsheet", []),
    ],
)
def test_a_page_with_no_entry_marks_the_one_above_it(admin_client, project, path, place):
    assert current(admin_client.get(path)) == place


def test_a_member_is_offered_only_what_they_may_open(client, project):
    member = User.objects.create_user("ada")
    project.members.add(member)
    client.force_login(member)
    links = {
        link
        for path in ("/alerts", "/settings")
        for link in re.findall(r'<a href="(/[^"]*)"', masthead(client.get(path)))
    }
    assert {"/connect", "/alerts/budgets"} < links
    assert {client.get(link).status_code for link in links} == {200}


def test_the_chosen_project_is_kept(admin_client, project):
    assert 'href="/sessions?project=shop"' in masthead(admin_client.get("/logs?project=shop"))


@pytest.mark.parametrize("query", ["", "?project=demo"])
def test_pages_that_issue_real_keys_are_not_marked_as_the_demo(admin_client, project, query):
    Project.objects.create(name="demo", generated=True)
    assert BADGE in admin_client.get(f"/logs{query}").text
    for path in ("/connect", f"/settings/projects/{project.pk}", "/alerts/destinations"):
        assert BADGE not in admin_client.get(path + query).text

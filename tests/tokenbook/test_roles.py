import pytest
from django.contrib.auth.models import User
from django.test import Client

from ingest.models import Bill, Key, Project
from ingest.runtime import jobs
from pricing import rules
from pricing.models import PriceRule
from tests.events import MODEL, MONTH, RATES, event
from tests.tokenbook.pages import filled, import_bill, secret, set_member


@pytest.fixture
def ada(project):
    project.members.add(user := User.objects.create_user("ada"))
    return user


@pytest.fixture
def as_ada(ada):
    client = Client()
    client.force_login(ada)
    return client


def reads(key):
    return Client().get("/api/v1/requests", headers={"Authorization": f"Bearer {key}"}).status_code == 200


def read_key(client, project):
    return secret(client.post(f"/settings/projects/{project.pk}/keys", {"key-scope": "read"}, follow=True))


def test_only_an_editor_changes_spend_with_a_bill(ada, as_ada, admin_client, project, send, api):
    send(event("a"))
    assert import_bill(as_ada, project).status_code == 403
    set_member(admin_client, "change", project, ada, "editor")
    page = import_bill(as_ada, project).url
    jobs.run_waiting()
    assert api(f"months/{MONTH}")["totals"]["spend"] == "9"
    assert as_ada.post(f"{page}/remove").status_code == 302
    jobs.run_waiting()
    assert api(f"months/{MONTH}")["totals"]["spend"] == "0.0012"


def test_an_editor_of_one_project_is_still_a_reader_of_another(ada, as_ada, admin_client, project):
    set_member(admin_client, "add", Project.objects.create(name="lab"), ada, "editor")
    assert "project" in import_bill(as_ada, project).context["form"].errors
    page = import_bill(admin_client, project).url
    assert [as_ada.post(f"{page}/{action}").status_code for action in ("remove", "resume")] == [403, 403]
    assert ">Remove<" not in as_ada.get(page).text and Bill.objects.get().state == "matching"


def test_a_reader_makes_and_revokes_only_read_keys_of_their_own(as_ada, project):
    staff_key, lab = Key.issue(project, "read", "Grafana"), Project.objects.create(name="lab")
    own = read_key(as_ada, project)
    assert reads(own) and "Grafana" not in as_ada.get(f"/settings/projects/{project.pk}").text
    assert as_ada.post(f"/settings/projects/{project.pk}/keys", {"key-scope": "ingest"}).status_code == 403
    assert as_ada.post(f"/settings/projects/{lab.pk}/keys", {"key-scope": "read"}).status_code == 404
    for key in Key.objects.all():
        as_ada.post(f"/settings/keys/{key.pk}/revoke")
    assert (reads(own), reads(staff_key), Key.objects.count()) == (False, True, 2)


@pytest.mark.parametrize("how", ["removed", "deactivated", "deleted"])
def test_a_members_key_ends_with_their_access(ada, as_ada, admin_client, project, how):
    (lab := Project.objects.create(name="lab")).members.add(ada)
    key, other, url = read_key(as_ada, project), read_key(as_ada, lab), f"/settings/users/{ada.pk}"
    if how == "removed":
        set_member(admin_client, "remove", project, ada)
        set_member(admin_client, "add", project, ada)
    elif how == "deactivated":
        admin_client.post(url, filled(admin_client, url, is_active=None))
        admin_client.post(url, filled(admin_client, url, is_active="on"))
    else:
        admin_client.post(f"{url}/delete", {"name": "ada"})
    assert (reads(key), reads(other)) == (False, how == "removed")


def test_a_reader_sees_only_the_price_rules_that_bear_on_their_projects(as_ada, admin_client, send, api, set_prices):
    set_prices({"hush-model": RATES | {"input_cost_per_token": "0.00000777"}})
    new = [
        PriceRule(kind="alias", model="house-name", target=MODEL),
        PriceRule(kind="alias", model="hush-alias", target=MODEL),
        PriceRule(kind="factor", provider="anthropic", factor="0.875"),
        PriceRule(kind="factor", provider="openai", factor="0.4321"),
    ]
    rules.save_rules(new, "admin")
    send(event("a", model="house-name"))
    send(event("b", model="hush-model"), event("c", model="hush-alias"), to=Project.objects.create(name="lab"))
    listed = as_ada.get("/prices/rules").text
    assert MODEL in listed and "house-name" in listed and "12.5% below" in listed

    secrets_by_page = {
        "/prices/rules": ["hush-model", "hush-alias", "56.79"],
        "/prices?q=hus": ["hush-model", "hush-alias"],
        "/prices/changes": ["hush-model"],
        "/prices/model?model=hush-model": ["7.77"],
        "/prices/model?model=gpt-4o&provider=openai": ["1.08025"],
        "/api/v1/prices?q=hus": ["hush-model", "0.00000777"],
        "/api/v1/prices?q=openai+gpt-4o": ["0.00000108025"],
    }
    for page, secrets in secrets_by_page.items():
        for_staff, for_reader = admin_client.get(page, follow=True).text, as_ada.get(page, follow=True).text
        assert [(text in for_staff, text in for_reader) for text in secrets] == [(True, False)] * len(secrets), page
    assert "hush" not in str(api("prices", q="hus"))

import pytest
from django.core.management import CommandError, call_command

from ingest.models import Project, Request
from ingest.runtime import jobs
from ingest.sources import demo
from tests.events import MONTH, event

BADGE = "Demo data, not real spend"


def spend(client, **query):
    return client.get(f"/api/v1/months/{MONTH}", query).json()["totals"]["spend"]


def test_all_projects_leave_the_demo_out_once_spend_is_real(admin_client, send):
    send(event("generated", billed_cost="100"), to=demo.project())
    assert spend(admin_client) == "100"
    assert BADGE in admin_client.get("/months").text
    assert "generated traffic" in admin_client.get(f"/months/{MONTH}/statement").text

    send(event("real", billed_cost="1"))
    assert (spend(admin_client), spend(admin_client, project="demo")) == ("1", "100")
    page = admin_client.get("/months").text
    assert "All projects but the demo" in page and BADGE not in page


def test_a_demo_receipt_is_marked_and_its_links_stay_in_the_demo(admin_client, send):
    send(event("real"))
    send(event("generated", user="pat"), to=demo.project())
    pk = Request.objects.get(request_id="generated").pk
    page = admin_client.get(f"/requests/{pk}").text
    assert BADGE in page
    assert "/logs?project=demo&amp;user=pat" in page
    assert f"project=demo&amp;pick={pk}&amp;download=1" in page


def test_a_real_project_named_demo_counts_and_is_never_filled(admin_client, send):
    send(event("one", billed_cost="1"))
    send(event("two", billed_cost="2"), to=Project.objects.create(name="demo"))
    with pytest.raises(CommandError, match="holds real requests"):
        call_command("demo")
    assert "holds real requests" in admin_client.post("/demo", follow=True).text
    assert spend(admin_client) == "3"


def test_the_overview_waits_for_the_demo_to_fill(admin_client, monkeypatch):
    monkeypatch.setattr(demo, "DAYS", 2)
    waiting = admin_client.post("/demo", follow=True)
    assert "Loading the demo" in waiting.text and waiting["Refresh"]
    jobs.run_waiting()
    assert "Needs attention" in admin_client.get("/?project=demo").text

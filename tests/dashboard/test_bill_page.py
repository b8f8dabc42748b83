"""A bill's page: its rows, its progress and its removal."""

from contextlib import nullcontext
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from dashboard.pages.billing import bill as bill_page
from dashboard.pages.billing import upload as upload_page
from ingest.bills import importing
from ingest.management.commands import import_bill
from ingest.models import Bill, Job, Request
from ingest.runtime import jobs
from tests.events import MODEL, MONTH, event


@pytest.fixture
def upload(admin_client, project):
    """Returns the bill's address, with its job still waiting."""

    def post(text):
        def send(**more):
            file = SimpleUploadedFile("bill.csv", text.encode())
            return admin_client.post(
                "/billing/import", {"file": file, "project": "shop", "provider": "anthropic"} | more
            )

        return send(agreed=send().context["preview"]["agreement"]).url

    return post


def test_a_job_that_ends_while_the_page_is_read_has_not_stopped_early(upload, admin_client, monkeypatch):
    url = upload("id,cost\na,1")
    assert "Matching rows" in admin_client.get(url).text

    def finish_and_ask(bill):
        jobs.run_waiting()
        return importing.is_worked_on(bill)

    monkeypatch.setattr(bill_page, "is_worked_on", finish_and_ask)
    page = admin_client.get(url).text
    assert "stopped early" not in page and "See the differences" in page


def test_a_bill_never_appears_before_its_job(upload, monkeypatch):
    def store_and_look(*args, **options):
        bill, outcome = importing.store_bill(*args, **options)
        assert importing.is_worked_on(bill)
        return bill, outcome

    monkeypatch.setattr(upload_page, "store_bill", store_and_look)
    upload("id,cost\na,1")
    assert Job.objects.count() == 1


def test_only_an_import_with_no_one_at_work_has_stopped_early(project, admin_client, tmp_path, monkeypatch):
    (file := tmp_path / "bill.csv").write_text("id,cost\na,1")
    monkeypatch.setattr(import_bill, "apply_bill", lambda pk, show: None)
    call_command("import_bill", file, project="shop", provider="anthropic", stdout=StringIO())
    url = f"/billing/bills/{Bill.objects.get().pk}"
    assert "stopped early" in admin_client.get(url).text
    monkeypatch.setattr(importing, "exclusive", lambda name, wait: nullcontext(False))  # as another process holds it
    assert "Matching rows" in admin_client.get(url).text


@pytest.mark.parametrize(
    ("query", "back"), [("", f"project=shop&month={MONTH}"), ("?month=2026-07", "month=2026-07")], ids=["own", "chosen"]
)
def test_after_remove_billing_keeps_its_place_and_reloads_until_it_is_final(send, upload, admin_client, query, back):
    send(event("a"))
    url = upload("id,cost\na,7")
    jobs.run_waiting()
    assert f'action="{url}/remove{query}"' in admin_client.get(url + query).text
    assert admin_client.post(f"{url}/remove{query}").url == f"/billing?{back}"
    page = admin_client.get(f"/billing?month={MONTH}").text
    assert "still changing" in page and 'http-equiv="refresh"' in page
    jobs.run_waiting()
    page = admin_client.get(f"/billing?month={MONTH}").text
    assert "$7.00" not in page and 'http-equiv="refresh"' not in page


def test_matched_and_replaced_rows_open_their_requests(send, upload, admin_client):
    send(event("cheap", 10_000, output=0), event("again"))
    url = upload("id,cost\ncheap,0.013\nagain,1\nnobody,2")
    upload("id,cost\nagain,3")
    jobs.run_waiting()
    links = {request.request_id: f'href="/requests/{request.pk}"' for request in Request.objects.all()}
    assert "nobody" in admin_client.get(url).text
    matched, replaced = (admin_client.get(url, {"rows": rows}).text for rows in ("matched", "replaced"))
    assert links["cheap"] in matched and links["again"] not in matched and links["again"] in replaced
    assert "Billed below cost" in matched and "markup" not in matched


def test_a_charge_below_cost_is_no_markup(send, upload, admin_client):
    send(event("a", 10_000, output=0, billed_cost="0.013"))
    upload(f"date,model,cost\n2026-08-15,{MODEL},0.0131")
    for path in ("/billing", "/billing/days"):
        page = admin_client.get(path, {"month": MONTH}).text
        assert "a discount, or unexplained" in page and "a markup" not in page


def test_a_daily_bill_lists_its_days_which_lead_to_their_requests(send, upload, admin_client):
    send(event("a"), event("other-model", model="gpt-4o"), event("next-day", at=86_400))
    url = upload(f"date,model,cost\n2026-08-15,{MODEL},1\n2026-08-16,{MODEL},2")
    upload(f"date,model,cost\n2026-08-16,{MODEL},3")
    assert [day.replaced for day in admin_client.get(url).context["page"]] == [None, 2 * 10**10]
    rows = admin_client.get("/billing/days", {"month": MONTH, "day": "2026-08-15"}).context["page"]
    (row,) = [row for _, row in rows if row.model == MODEL]
    assert [entry.request_id for entry in admin_client.get("/logs", row.logs_query).context["page"].entries] == ["a"]

import re
from html import unescape

from django.contrib.auth.models import User
from django.test import Client

from dashboard.queries.trend import amount_of
from ingest.models import ClosedMonth, FailedEvent, Invoice
from ingest.models.measures import Totals

MAY = "2026-05"
CLOSING = f"/statements/{MAY}/close"
LAST_PAGE = {"page": 999}  # which has the first month, whatever today is


def words(reply):
    return " ".join(unescape(re.sub("<[^>]*>", " ", reply.text)).split())


def test_staff_record_an_invoice_see_the_doubts_and_close(books, project, admin_client):
    books.spend("1")
    books.spend("1", model="mystery", provider="acme")
    FailedEvent.objects.create(project=project, call_id="x", digest="x", report="{}", error="")
    form = {"provider": "anthropic", "amount": "15,5", "currency": "USD"}
    assert admin_client.post(f"/statements/{MAY}/invoices", form).status_code == 400
    page = words(admin_client.post(f"/statements/{MAY}/invoices", form | {"amount": "15"}, follow=True))
    for doubt in ("no invoice from acme for shop", "1 request has no price", "1 event could not be", "by 1,400.0%"):
        assert doubt in page
    admin_client.post(f"/statements/{MAY}/invoices/{Invoice.objects.get().pk}", form | {"amount": "1.05"})

    assert "The total changed" in words(admin_client.post(CLOSING, {"total": 1500}, follow=True))
    assert "Total, in USD $1.05" in words(admin_client.post(CLOSING, {"total": 105}, follow=True))
    assert "May 2026 Closed acme $1.00 $0.05 $0.00 $1.05" in words(admin_client.get("/statements", LAST_PAGE))
    admin_client.post(f"/statements/{MAY}/reopen")
    log = words(admin_client.get("/settings/log"))
    assert "Closed May 2026 at $1.05 (doubts listed: 3)" in log and "Reopened May 2026" in log


def test_a_member_sees_only_their_part_and_changes_nothing(books, project):
    books.spend("1")
    books.spend("3", project="secret", tags={"hidden": "x"})
    books.invoice(MAY, "8.88")
    member, client = User.objects.create(username="m"), Client()
    project.members.add(member, through_defaults={"role": "editor"})
    client.force_login(member)
    for path in (CLOSING, f"/statements/{MAY}/reopen", f"/statements/{MAY}/invoices"):
        assert client.post(path).status_code == 403
    assert not ClosedMonth.objects.exists()
    while_open = client.get(f"/months/{MAY}/statement")
    books.manage("close_month", MAY)
    for page in map(words, (while_open, client.get(f"/months/{MAY}/statement"))):
        assert "Total, in USD $2.22" in page and not any(other in page for other in ("secret", "hidden", "8.88"))


def test_a_call_that_cost_nothing_does_not_make_unpriced_usage_zero(books):
    books.spend("1", model="brand-new", user="ada")
    books.spend("0", user="ada")
    assert "ada unpriced unpriced" in words(books.client.get(f"/months/{MAY}/statement?group_by=user"))
    exported = books.client.get(f"/api/v1/statements/{MAY}/export.csv?group_by=user").getvalue().decode()
    assert exported.splitlines()[1] == f"{MAY},open,ada,group,,0.00,0.00,0.00,2,1,"
    assert amount_of(Totals(requests=2, unpriced_requests=1), "spend") is None  # so Months shows no change


def test_a_closed_statement_keeps_its_exchange_rate(books, admin_client):
    books.manage("set_exchange_rate", "CNY", "7.2")
    books.manage("set_currency", "CNY")
    for user in ("ada", "bob", "cy"):
        books.spend("0.10", user=user)
    books.manage("record_invoice", MAY, "3.01", "--provider", "anthropic", "--currency", "cny")
    books.manage("close_month", MAY)
    books.manage("set_exchange_rate", "CNY", "9")
    page = words(admin_client.get(f"/months/{MAY}/statement", {"group_by": "user"}))
    assert "Total, in CNY CN¥3.01" in page and "1 USD = 7.2 CNY" in page
    assert "ada CN¥0.72 CN¥0.29 CN¥1.01 bob CN¥0.72 CN¥0.28 CN¥1.00" in page
    assert "Total, in USD $0.42" in words(admin_client.get(f"/months/{MAY}/statement", {"currency": "USD"}))

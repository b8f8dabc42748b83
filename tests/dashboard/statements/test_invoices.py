import csv
import io
from decimal import Decimal

import pytest
from django.core.management import CommandError

from ingest.models import Change, Invoice, Project
from ingest.sources import demo
from tests.events import event

MAY = "2026-05"


def test_the_difference_is_spread_over_that_providers_spend(books):
    for team in ("c", "a", "b"):
        books.spend("0.30", team=team)
    books.spend("0.60", team="a", provider="openai")
    books.invoice(MAY, "1.00", provider=" Anthropic")
    assert books.amounts(MAY, column="invoice_share") == {"a": "0.04", "b": "0.03", "c": "0.03"}
    assert books.amounts(MAY, "provider") == {"anthropic": "1.00", "openai": "0.60"}


def test_amounts_under_a_cent_add_up_in_every_grouping(books):
    for n in range(7):
        books.spend("0.004", team=f"t{n}", provider=["anthropic", "openai"][n % 2])
    assert {found["total"] for found in books.every_grouping(MAY)} == {"0.03"}
    books.invoice(MAY, "0")
    books.invoice(MAY, "0", provider="openai")
    assert set(books.amounts(MAY).values()) == {"0.00"}


def test_an_invoice_that_names_no_project_covers_the_rest(books, api):
    for project in ("shop", "lab", "web"):
        books.spend("1", project=project)
    books.invoice(MAY, "5.01")
    books.invoice(MAY, "-2", "web")
    assert books.amounts(MAY, "project") == {"shop": "2.51", "lab": "2.50", "web": "-2.00"}
    own = api(f"statements/{MAY}", group_by="project")
    assert own["total"] == "2.51" and not any(other in str(own) for other in ("lab", "web", "5.01"))
    with pytest.raises(CommandError, match=r"covers web\. A project can be on only one"):
        books.invoice(MAY, "3", "lab", "web")


def test_an_invoice_is_corrected_and_removed_on_the_record(books):
    books.spend("1")
    books.invoice(MAY, "$2,944.83")
    assert "replaces the invoice of $2,944.83" in books.invoice(MAY, "2")
    books.invoice(MAY, "2.00")
    assert books.total(MAY) == "2.00"
    with pytest.raises(CommandError, match=r"It has: anthropic \(every project\)"):
        books.manage("remove_invoice", MAY, "--provider", "openai")
    books.manage("remove_invoice", MAY, "--provider", "anthropic")
    assert books.total(MAY) == "1.00"
    kinds = Change.objects.filter(kind__endswith="invoice").values_list("kind", flat=True)
    assert list(kinds) == ["recorded_invoice", "corrected_invoice", "removed_invoice"]
    assert "for May 2026 (every project), from $2,944.83 to $2.00" in books.client.get("/settings/log").text


@pytest.mark.parametrize("amount", ["12,50", "1.234", "NaN", "1e3", "", "0,500", "100000000.01", "€5"])
def test_a_doubtful_amount_is_refused(books, amount):
    with pytest.raises(CommandError, match="amount: "):
        books.invoice(MAY, amount)
    assert not Invoice.objects.exists()


def test_an_invoice_with_no_usage_has_a_line_of_its_own(books, api):
    Project.objects.create(name="idle")
    books.spend("1")
    assert "Providers in use: anthropic" in books.invoice(MAY, "5", provider="mistral")
    assert books.amounts(MAY) == {None: "1.00", "(invoice: mistral)": "5.00"}
    assert books.amounts(MAY, "provider") == {"mistral": "5.00", "anthropic": "1.00"}
    assert api(f"statements/{MAY}")["total"] == "6.00"  # the only project in use
    books.spend("1", project="lab")
    assert (books.total(MAY), api(f"statements/{MAY}")["total"]) == ("7.00", "1.00")


def test_usage_with_no_price_bears_its_invoice_by_tokens(books):
    books.spend("1", team="a", model="mystery", provider="acme")
    books.spend("3", team="b", model="mystery", provider="acme")
    books.invoice(MAY, "8", provider="acme")
    assert books.amounts(MAY) == {"b": "6.00", "a": "2.00"}


def test_a_subscriptions_fee_is_spread_by_list_cost(books):
    for name in ("app", "tools"):
        Project.objects.create(name=name, subscription=True)
    books.spend("10", project="app", user="ada")
    books.spend("30", project="tools", user="bob")
    assert list(books.amounts(MAY, "project")) == ["tools", "app"]
    page = books.client.get(f"/months/{MAY}/statement").text
    assert "no fee recorded" in page and "that usage would cost $40.00" in page
    books.invoice(MAY, "200")
    assert books.amounts(MAY, "user") == {"bob": "150.00", "ada": "50.00"}

    books.spend("5", user="cy")  # an invoice for paid usage is not the subscription's to bear
    books.invoice(MAY, "6")
    assert books.amounts(MAY, "user") == {"cy": "6.00", "bob": "0.00", "ada": "0.00"}
    books.invoice(MAY, "200", "app", "tools")
    assert books.amounts(MAY, "user") == {"bob": "150.00", "ada": "50.00", "cy": "6.00"}


def test_daily_bills_stand_for_the_invoice_once_they_cover_the_month(books):
    books.spend("30")
    books.daily_bill(MAY, "1.10", days=30)
    assert books.total(MAY) == "30.00"
    assert "come to $33.00, but do not cover the whole month" in books.manage("close_month", MAY, "--dry-run")
    books.daily_bill(MAY, "1.10")
    assert books.total(MAY) == "34.10"
    books.invoice(MAY, "35")
    assert books.total(MAY) == "35.00"


def test_the_demo_is_never_invoiced_or_closed(books, send):
    send(event("d", 500_000, output=0, timestamp="2026-05-10T12:00:00Z"), to=demo.project())
    books.spend("1")
    books.invoice(MAY, "9")
    books.manage("close_month", MAY)
    of_demo = books.statement(MAY, project="demo")
    assert (of_demo["closed"], of_demo["total"], books.total(MAY)) == (False, "1.00", "9.00")
    with pytest.raises(CommandError, match="demo"):
        books.invoice(MAY, "1", "demo")


def test_lines_are_paged_and_the_csv_has_them_all(books, api):
    for n, team in enumerate(("=a", "b", "c"), 1):
        books.spend(n, team=team)
    books.spend("1", team="d", model="mystery", provider="acme")
    first = books.statement(MAY, limit=2)
    assert ([line["key"] for line in first["lines"]], first["rest"]["amount"]) == (["c", "b"], "1.00")
    assert [line["key"] for line in books.client.get(first["next"]).json()["lines"]] == ["=a", "d"]
    rows = list(csv.DictReader(io.StringIO(api(f"statements/{MAY}/export.csv", group_by="tag:team"))))
    assert [(row["tag:team"], row["usage_usd"]) for row in rows][2:] == [("'=a", "1.00"), ("d", "")]
    assert sum(Decimal(row["amount_usd_sum_of_the_three"]) for row in rows) == 6
    api(f"statements/{MAY}", status=400, user="ada")

"""The FOCUS file of a month with every kind of row, against the statement and the rules of FOCUS 1.2."""

import csv
import io
import re
from decimal import Decimal

import pytest
from django.core.management import call_command

from ingest.models import Project
from tests.events import MODEL, MONTH, RATES, event

NEVER_EMPTY = [
    "BilledCost",
    "BillingAccountId",
    "BillingAccountName",
    "BillingCurrency",
    "BillingPeriodStart",
    "BillingPeriodEnd",
    "ChargeCategory",
    "ChargeDescription",
    "ChargeFrequency",
    "ChargePeriodStart",
    "ChargePeriodEnd",
    "ContractedCost",
    "EffectiveCost",
    "InvoiceIssuerName",
    "ListCost",
    "ProviderName",
    "PublisherName",
    "ServiceCategory",
    "ServiceName",
]
JULY = {"timestamp": "2026-07-10T00:00:00Z"}


def total(rows, column):
    return sum(Decimal(row[column]) for row in rows)


@pytest.fixture
def focus(admin_client):
    def read(month=MONTH, **query):
        reply = admin_client.get(f"/api/v1/statements/{month}/focus.csv", query)
        assert reply.status_code == 200
        return list(csv.DictReader(io.StringIO(reply.getvalue().decode())))

    return read


@pytest.fixture
def august(send, set_prices):
    set_prices({MODEL: RATES | {"search_context_cost_per_query": {"search_context_size_medium": "0.01"}}})
    send(event("july", 500_000, **JULY))
    call_command("close_month", "2026-07")
    searched = {"input_tokens": 10, "output_tokens": 10, "server_tool_use": {"web_search_requests": 7}}
    send(
        event("late", 250_000, **JULY),
        event("cached", 333_333, 77_777, 999_999, 11_111),
        event("searched", usage=searched),
        event("unpriced", model="=1+1", provider="@relay"),
        event("only-billed", model="模型", provider="@relay", billed_cost="0.505"),
        event("no-usage", model=None, usage={}),
    )
    plan = Project.objects.create(name="plan", subscription=True)
    send(event("covered", 9_000_000, 0, 5000), to=plan)
    call_command("record_invoice", MONTH, "1.01", "--provider", "anthropic", "--project", "shop")
    call_command("record_invoice", MONTH, "20", "--provider", "anthropic", "--project", "plan")
    call_command("record_invoice", MONTH, "7", "--provider", "mistral")


@pytest.mark.parametrize("scope", [{}, {"project": "shop"}, {"project": "plan"}])
def test_it_holds_the_statements_money_and_each_token_once(august, focus, admin_client, scope):
    rows = focus(**scope)
    statement = admin_client.get(f"/api/v1/statements/{MONTH}", scope).json()
    month = admin_client.get(f"/api/v1/months/{MONTH}", scope).json()["totals"]
    assert total(rows, "BilledCost") == total(rows, "EffectiveCost") == Decimal(statement["total"]) > 0
    usage = [row for row in rows if row["ChargeCategory"] == "Usage"]
    tokens = [row for row in usage if row["ConsumedUnit"] == "Tokens"]
    assert total(tokens, "ConsumedQuantity") == total(tokens, "PricingQuantity") * 10**6 == month["tokens"]["total"]
    assert total(usage, "ListCost") == Decimal(month["cost"])
    assert total(usage, "x_UnpricedRequests") == month["unpriced_requests"]


def test_what_is_not_usage_has_rows_of_its_own(august, focus):
    columns = ("x_Item", "ChargeCategory", "ChargeClass", "BilledCost")
    assert {tuple(row[name] for name in columns) for row in focus() if row["ChargeCategory"] != "Usage"} == {
        ("adjustment", "Adjustment", "Correction", "0.50"),
        ("invoice_difference", "Adjustment", "", "-0.23"),
        ("subscription", "Purchase", "", "20.00"),
        ("unused_invoice", "Adjustment", "", "7.00"),
    }


def test_every_row_keeps_the_rules_of_focus(august, focus):
    rows = focus()
    assert {"all_tokens", "other_usage", "cache_read"} < {row["x_Item"] for row in rows}
    for row in rows:
        assert all(row[name] for name in NEVER_EMPTY)
        assert all(re.fullmatch(r"-?\d+\.\d+", text) for name, text in row.items() if name.endswith("Cost"))
        assert (row["ChargePeriodStart"], row["BillingPeriodEnd"]) == ("2026-08-01T00:00:00Z", "2026-09-01T00:00:00Z")
        assert bool(row["ConsumedQuantity"]) == bool(row["ConsumedUnit"]) == (row["ChargeCategory"] == "Usage")
        assert bool(row["PricingQuantity"]) == bool(row["PricingUnit"]) == (row["ChargeCategory"] != "Adjustment")
        assert bool(row["SubAccountId"]) == bool(row["SubAccountName"])
        assert not [text for name, text in row.items() if text.startswith(tuple("=+-@")) and "Cost" not in name]


def test_a_closed_months_file_stays_as_it_was(august, focus, send):
    before = [row | {"x_StatementStatus": "closed"} for row in focus()]
    call_command("close_month", MONTH)
    send(event("later", 700_000))
    assert focus() == before


def test_the_demo_says_so(send, project, focus):
    send(event("real"))
    assert "x_Demo" not in focus()[0]
    project.generated = True
    project.save()
    assert {row["x_Demo"] for row in focus()} == {"Demo data, not real spend"}


def test_an_empty_month_has_no_rows_and_a_filter_is_refused(focus, api):
    assert focus("2020-01") == []
    assert "user" in api(f"statements/{MONTH}/focus.csv", 400, user="ada")["detail"]
    assert "YYYY-MM" in api("statements/soon/focus.csv", 400)["detail"]

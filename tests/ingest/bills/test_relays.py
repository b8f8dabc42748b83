"""A request that names no provider belongs to whoever bills it."""

from io import StringIO
from itertools import permutations

import pytest
from django.core.management import call_command

from dashboard.alerts.episodes import evaluate
from dashboard.models import Alert
from ingest.bills.importing import remove_bill
from ingest.ledger.reprice import reprice
from ingest.ledger.verify import verify
from ingest.models import Bill, Project, Request
from tests.events import MONTH, event

SONNET = "claude-sonnet-4-6"  # $3 for a million input tokens


def unnamed(name, **fields):
    return event(name, 10**6, output=0, provider=None, model=SONNET, **fields)


@pytest.fixture
def bill(project, tmp_path):
    def run(*rows, provider="a-relay", to=project):
        (file := tmp_path / "bill.csv").write_text("\n".join(["id,cost", *rows]))
        call_command("import_bill", file, project=to.name, provider=provider, stdout=StringIO())

    return run


def test_the_relay_is_blamed_until_its_bill_is_removed(send, bill, api, project):
    def blamed():
        assert not verify(project.pk).differences
        return [(account["provider"], account["difference"]) for account in api(f"billing/{MONTH}")["providers"]]

    send(unnamed("a"))
    bill("a,5")
    assert blamed() == [("a-relay", "2")]
    assert "a-relay" in str(api("snippet", provider="a-relay", flag="billed_differs", format="json"))
    send(unnamed("a", user="ada"))
    assert not reprice("", "test").total.requests and blamed() == [("a-relay", "2")]
    remove_bill(Bill.objects.get().pk)
    assert blamed() == [("anthropic", "0")]


def test_the_relays_own_price_applies_in_any_order(send, bill, set_prices):
    set_prices({f"a-relay/{SONNET}": {"input_cost_per_token": "0.000005", "output_cost_per_token": "0.00002"}})
    for number, steps in enumerate(permutations([unnamed("a"), unnamed("a", user="ada"), None])):
        to = Project.objects.create(name=f"p{number}")
        for call in steps:
            send(call, to=to) if call else bill("a,5", to=to)
        request = Request.objects.get(project=to)
        assert (request.provider, request.cost, request.cause) == ("a-relay", 5 * 10**10, "agrees")
        remove_bill(Bill.objects.get(project=to).pk)
        assert Request.objects.get(project=to).cost == 3 * 10**10


def test_a_bill_does_not_bring_in_a_later_price(send, bill, set_prices):
    send(unnamed("a"))
    set_prices({SONNET: {"input_cost_per_token": "0.000009", "output_cost_per_token": "0.00002"}})
    bill("a,3")
    assert Request.objects.get().cost == 3 * 10**10


def test_the_alert_names_the_relay(send, bill):
    send(*(unnamed(f"r{n}", timestamp=None) for n in range(20)))
    bill(*(f"r{n},5" for n in range(20)))
    evaluate()
    assert [alert.subject for alert in Alert.objects.filter(kind="billing_drift")] == ["a-relay"]


def test_a_relays_daily_bill_points_to_requests_that_named_no_provider(send, api, project, tmp_path):
    send(unnamed("a"))
    (file := tmp_path / "bill.csv").write_text(f"date,model,cost\n2026-08-15,{SONNET},3\n2026-08-16,{SONNET},3")
    call_command("import_bill", file, project=project.name, provider="a-relay", stdout=StringIO())
    assert [day["cause"] for day in api(f"billing/{MONTH}")["days"]] == ["under_maker", "not_recorded"]

"""Unit costs make spend real money, and pages show it in one chosen currency."""

import json
import re
from decimal import Decimal as D
from html import unescape
from itertools import permutations

import pytest
from django.core.management import CommandError

from dashboard.currency import Currency
from dashboard.models import Budget
from dashboard.queries.credit import totals_in_credit
from dashboard.queries.selection import Selection
from ingest.calls.entry import COLUMNS
from ingest.ledger import store
from ingest.ledger.credit import in_credit
from ingest.models import Bill, Project, Request
from ingest.runtime import jobs
from pricing.models import PriceRule
from pricing.money import to_ticks
from tests import relays
from tests.events import MODEL, MONTH, RATES, event
from tests.tokenbook.pages import filled, logged, manage

DAY = 86_400
YUAN = ("set_unit_cost", "relay", "1", "CNY", "--per-usd", "8")


def dollar(request_id, **fields):
    """Costs $1 at list prices."""
    return event(request_id, uncached=0, output=100_000, **{"provider": "relay"} | fields)


def spend(api, month=MONTH):
    return D(api(f"months/{month}")["totals"]["spend"])


def words(reply):
    assert reply.status_code == 200
    return " ".join(unescape(re.sub("<[^>]*>", " ", reply.text)).split())


def bill(tmp_path, text, *options, project="shop"):
    (tmp_path / "bill.csv").write_text(text)
    manage("import_bill", tmp_path / "bill.csv", "--project", project, "--provider", "relay", *options)


def test_spend_follows_a_unit_cost_from_its_day_and_its_removal(send, api, admin_client):
    send(dollar("before"), dollar("after", at=DAY), dollar("elsewhere", at=DAY, provider="anthropic"))
    assert "brought up to date: 1." in manage(*YUAN, "--since", "2026-08-16")
    assert spend(api) == D("2.125")
    manage("set_exchange_rate", "rmb", "5", "--since", "2026-08-17")
    send(dollar("later", at=2 * DAY))
    assert spend(api) == D("2.325")
    admin_client.post(f"/prices/currency/{PriceRule.objects.get(kind='unit_cost').pk}/remove")
    jobs.run_waiting()
    assert spend(api) == 4
    assert not Request.objects.exclude(credit="").exists()
    manage("verify")
    assert [row[0] for row in logged(admin_client, topic="prices")][1:] == [
        "Set the rule for CNY from 2026-08-16: 1 USD = 8 CNY",
        "Set the rule for relay from 2026-08-16: 1 CNY buys $1 of credit",
        "Set the rule for CNY from 2026-08-17: 1 USD = 5 CNY",
        "Removed the rule for relay from 2026-08-16: 1 CNY buys $1 of credit",
    ]


def test_nothing_depends_on_the_order_of_rule_requests_and_bill(send, tmp_path):
    turns = [
        event("a", write=9001, provider="relay", session_id="s", billed_cost="0.0237025"),
        event("b", write=9301, provider="relay", session_id="s", at=30),
        event("c", read=9301, provider="relay", session_id="s", at=60, billed_cost="0.019802"),
        event("d", provider="relay", model="nobody-knows", billed_cost="3"),
    ]
    steps = {
        "rule": lambda project: manage("set_unit_cost", "relay", "100", "CNY", "--credit", "130", "--per-usd", "7.13"),
        "requests": lambda project: send(*turns, to=project),
        "bill": lambda project: bill(tmp_path, "id,cost\nb,0.024452\n", project=project.name),
    }
    compared = [name for name in COLUMNS if name not in ("id", "project_id", "bill", "session_pk")]
    results = []
    for number, order in enumerate(permutations(steps)):
        manage("set_unit_cost", "relay", "1", "USD")
        project = Project.objects.create(name=f"p{number}")
        for step in order:
            steps[step](project)
        results.append(list(Request.objects.filter(project=project).order_by("call_id").values(*compared)))
        manage("verify")
    assert all(result == results[0] for result in results)
    a, b, _, d = results[0]
    assert [row["cause"] for row in results[0]] == ["agrees", "agrees", "as_uncached", "unpriced"]
    assert a["cost"] == a["billed_cost"]
    unit = D(100) / 130 / D("7.13")
    assert abs(d["spend"] - to_ticks(3 * unit)) <= 2
    assert abs(b["lost"] - to_ticks(9001 * D("0.0000023") * unit)) <= 2
    assert "none of" in manage("reprice")


def test_a_receipt_adds_up_and_keeps_the_providers_own_figures(send, api, project):
    manage("set_unit_cost", "relay", "1", "CNY", "--per-usd", "7.2")
    send(event("a", 7, 11, 13, 17, provider="relay", billed_cost="0.5"), dollar("b", provider="other"))
    request = api("requests/a")
    assert sum(D(line["amount"]) for line in request["cost_lines"]) == D(request["cost"]) == D("0.0000297361")
    own = in_credit(*store.entries(Request.objects.filter(call_id="a")))
    assert (own.cost, own.billed_cost) == (to_ticks(D("0.0002141")), to_ticks(D("0.5")))
    assert own.cost_lines()[0][3].rates["output"] == D("0.00001")
    totals = totals_in_credit(Selection((project.pk,)))
    assert (totals.requests, totals.cost, totals.billed) == (2, to_ticks(D("1.0002141")), to_ticks(D("0.5")))


def test_a_unit_cost_keeps_the_rates_that_a_request_was_priced_at(send, api, set_prices):
    send(dollar("a"))
    set_prices({MODEL: RATES | {"output_cost_per_token": "0.00002"}})
    manage(*YUAN)
    assert spend(api) == D("0.125")
    manage("reprice")
    assert spend(api) == D("0.25")


@pytest.mark.parametrize("rule_first", [True, False])
def test_a_bill_in_real_money_keeps_its_currency_and_is_converted_once(send, api, admin_client, tmp_path, rule_first):
    send(dollar("a"))
    steps = [lambda: manage(*YUAN), lambda: bill(tmp_path, "id,cost,currency\na,1.00,CNY\n", "--rate", "0.125")]
    for step in steps if rule_first else reversed(steps):
        step()
    assert spend(api) == D("0.125")
    assert Request.objects.get().cause == "agrees"
    own = in_credit(*store.entries(Request.objects.all()))
    assert own.billed_cost == own.cost == to_ticks(D(1))
    (listed,) = api("bills")["results"]
    assert (listed["amount"], listed["own_amount"], listed["own_unit"]) == ("0.125", "1", "CNY")
    manage("set_exchange_rate", "EUR", "0.9")
    manage("set_currency", "EUR")
    assert "On the bill 1.00 CNY" in words(admin_client.get(f"/billing/bills/{Bill.objects.get().pk}"))


def test_a_relays_log_is_audited_and_quoted_in_its_own_dollars(project, api, tmp_path):
    log, transcript = tmp_path / "log.json", tmp_path / "session.jsonl"
    log.write_text(json.dumps(relays.page(*(relays.row(n, group_ratio=0.3, cache_ratio=1) for n in range(4)))))
    transcript.write_text("\n".join(json.dumps(relays.line(n)) for n in range(4)))
    manage("import_usage", log, "--project", "shop", "--provider", "relay")
    month = f"billing/{api('requests')['results'][0]['timestamp'][:7]}"

    def audit():
        (account,) = api(month)["providers"]
        return account["causes"][0]["cause"], D(account["difference"]), api("snippet", format="json")["totals"]

    cause, difference, quoted = audit()
    assert (cause, difference) == ("as_uncached", D("0.1296"))
    manage(*YUAN)
    manage("import_usage", transcript, "--project", "shop")
    assert audit()[:2] == (cause, difference / 8)
    assert [audit()[2][name] for name in ("billed", "difference")] == [quoted["billed"], quoted["difference"]]
    (compared,) = api("compare")["providers"]
    assert (compared["requests"], D(compared["overcharge"])) == (4, difference / 8)
    assert D(compared["would_cost"]) == D(quoted["billed"]) / 8
    manage("verify")


def test_a_daily_bill_in_credit_agrees_with_requests_in_usd(send, api, tmp_path):
    send(dollar("a"))
    manage(*YUAN)
    bill(tmp_path, f"date,model,cost\n2026-08-15,{MODEL},1.00\n")
    (day,) = api(f"billing/{MONTH}")["days"]
    assert (day["billed"], day["cost"], day["cause"]) == ("0.125", "0.125", "agrees")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("set_unit_cost relay 1 CNY", "needs an exchange rate for CNY that holds for all dates"),
        ("set_unit_cost relay 1 CNY --per-usd 0.14", "and not the reverse"),
        ("set_unit_cost relay 0 USD", "paid: "),
        ("set_unit_cost relay NaN USD", "paid: "),
        ("set_unit_cost relay 1 ¥", "three-letter code"),
        ("set_unit_cost relay 1 USD --per-usd 7", "USD needs no rate"),
        ("set_exchange_rate USD 2", "USD needs no rate"),
        ("set_exchange_rate CNY 7,2", "per_usd: "),
        ("set_exchange_rate CNY 7 --since 1/2/2026", "since: "),
        ("set_currency JPY", "JPY has no exchange rate"),
        ("set_multiplier relay 200", "multiplier: "),
    ],
)
def test_a_slip_is_refused_and_nothing_is_saved(db, arguments, complaint):
    with pytest.raises(CommandError, match=complaint):
        manage(*arguments.split())
    assert not PriceRule.objects.exists()


def test_a_rate_that_a_unit_cost_needs_cannot_be_removed(project, admin_client):
    form = {"provider": "Relay", "paid": "1", "currency": "cny", "credit": "1", "per_usd": "8", "since": "2026-08-01"}
    assert "0.1250 USD" in words(admin_client.post("/prices/currency/unit-cost", form, follow=True))
    rate = PriceRule.objects.get(kind="exchange_rate")
    reply = admin_client.post(f"/prices/currency/{rate.pk}/remove", follow=True)
    assert "Nothing was removed. The unit cost of relay needs an exchange rate for CNY from 2026-08-01" in words(reply)
    assert admin_client.post(f"/prices/rules/{rate.pk}/remove").status_code == 404
    assert PriceRule.objects.filter(pk=rate.pk).exists()


def test_a_member_sees_only_the_unit_costs_of_their_own_providers(send, project, client, django_user_model):
    send(dollar("a"))
    manage(*YUAN)
    manage("set_unit_cost", "secret-deal", "1", "USD", "--credit", "2")
    project.members.add(member := django_user_model.objects.create(username="member"))
    client.force_login(member)
    page = words(client.get("/prices/currency"))
    assert "1 CNY buys $1 of credit" in page
    assert "secret-deal" not in page


def test_a_multiplier_is_a_discount(send, api):
    manage("set_multiplier", "relay", "0.3")
    send(event("a", uncached=10**5, output=0, provider="relay", model="claude-sonnet-4-6"))
    assert spend(api) == D("0.09")


def test_a_page_uses_the_rate_of_its_last_day_and_names_it(send, api, admin_client):
    send(dollar("july", at=-31 * DAY), dollar("early"), dollar("late", at=10 * DAY))
    for rate, since in (("7", "2026-08-01"), ("8", "2026-08-20"), ("9", "2026-09-01")):
        manage("set_exchange_rate", "CNY", rate, "--since", since)
    admin_client.post("/prices/currency/choose", {"currency": "CNY"})

    statement = words(admin_client.get(f"/months/{MONTH}/statement"))
    assert "Total, in CNY CN¥16.00" in statement
    assert "1 USD = 8 CNY, the rate in force on 31 August 2026" in statement
    assert "exactly $2.00 in USD" in statement
    for until in ("2026-08-19", "2026-08-20T00:00:00Z"):
        assert "CN¥7.00" in words(admin_client.get("/logs", {"since": "2026-08-01", "until": until}))
    assert "CN¥" not in words(admin_client.get("/months", {"month": MONTH, "currency": "USD"}))
    july = words(admin_client.get("/months/2026-07/statement"))
    assert "CNY has no exchange rate for 31 July 2026, so this page is in USD" in july
    assert "Total, in USD $1.00" in july
    assert spend(api) == 2


def test_a_statement_applies_its_filters_and_names_them(send, admin_client):
    manage(*YUAN)
    send(dollar("a", user="ada"), dollar("b", provider="anthropic", user="bob"))
    ada, bob = (words(admin_client.get(f"/months/{MONTH}/statement", {"user": name})) for name in ("ada", "bob"))
    assert "Only User: ada" in ada and "exactly $0.125." in ada and "Credit at relay counts at what it cost" in ada
    assert "exactly $1.00." in bob and "Credit at" not in bob


def test_a_budget_stays_in_the_currency_that_it_was_entered_in(project, admin_client):
    manage("set_exchange_rate", "CNY", "7.3")
    manage("set_currency", "CNY")
    form = {"project": project.pk, "dimension": "project", "amount": "1000", "currency": "CNY"}
    page = admin_client.get("/alerts/budgets").text
    add = re.search(r'budget-form" method="post" action="(.*?)"', page)[1]
    assert "of CN¥1,000.00" in words(admin_client.post(add, form, follow=True))
    kept = Budget.objects.get()
    assert kept.amount == to_ticks(D(1000) / D("7.3"))
    manage("set_exchange_rate", "CNY", "8", "--since", "2026-01-01")
    assert "of CN¥1,000.00" in words(admin_client.get("/alerts/budgets"))
    edit = re.search(rf'href="([^"]*budgets/{kept.pk})"', admin_client.get("/alerts/budgets").text)[1]
    admin_client.post(edit, filled(admin_client, edit, thresholds="50"))
    assert Budget.objects.values_list("amount", "thresholds").get() == (kept.amount, [50])
    assert "currency has changed" in words(admin_client.post(edit, {"amount": "5", "currency": "EUR"}))
    admin_client.post(edit, filled(admin_client, edit, amount="800"))
    assert "of $100.00" in words(admin_client.get("/alerts/budgets", {"currency": "USD"}))
    admin_client.post(edit, {"amount": "5", "currency": "USD"})
    assert "of CN¥40.00" in words(admin_client.get("/alerts/budgets"))


@pytest.mark.parametrize(
    ("code", "rate", "usd", "rounded", "exact"),
    [
        ("USD", "1", "1234.565", "$1,234.57", "$1,234.565"),
        ("CNY", "7.2", "0.1388888889", "CN¥1.00", "CN¥1.00"),
        ("CNY", "7.2", "-0.000123", "−CN¥0.000886", "−CN¥0.0008856"),
        ("JPY", "150", "12.345", "¥1,852", "¥1,851.75"),
        ("JPY", "150", "0.01", "¥1.5", "¥1.5"),
        ("CHF", "0.9", "0", "CHF\xa00.00", "CHF\xa00.00"),
        ("EUR", "0.9", "0.0000000001", "€0.00000000009", "€0.00000000009"),
    ],
)
def test_each_currency_is_written_its_own_way(code, rate, usd, rounded, exact):
    shown = Currency(code, D(rate))
    assert (shown.rounded(D(usd)), shown.exact(D(usd))) == (rounded, exact)

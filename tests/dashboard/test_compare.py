"""Ranks a model's providers by what it really cost at each."""

from decimal import Decimal as D

import pytest

from ingest.models import Project
from pricing.models import PriceRule
from pricing.rules import save_rules
from tests.events import MODEL, event
from tests.tokenbook.pages import manage

SONNET = "claude-sonnet-4-6"  # USD per million: input 3, read 0.30


def calls(provider, count=30, uncached=1000, read=9000, model=SONNET, prefix="", **fields):
    """At list prices each costs $0.0057, or $0.03 if its reads are billed as input."""
    common = {"output": 0, "provider": provider, "model": model, **fields}
    return [event(f"{provider}{prefix}-{n}", uncached, read=read, at=n, **common) for n in range(count)]


@pytest.fixture
def compared(api):
    return lambda **query: {row["provider"]: row for row in api("compare", **query)["providers"]}


def column(rows, name):
    return [(provider, row[name] and D(row[name])) for provider, row in rows.items()]


def test_providers_rank_by_real_money_under_any_spelling(send, api, compared):
    manage("set_multiplier", "honest", "0.5")
    manage("set_multiplier", "cheat", "0.3")
    manage("set_unit_cost", "yuan", "1", "CNY", "--per-usd", "8")
    send(*calls("anthropic", model="claude-sonnet-4-6-20260217"), *calls("anthropic", 40, model=MODEL, prefix="x"))
    send(*calls("honest", model="Anthropic/Claude-Sonnet-4.6", billed_cost="0.00285"))
    send(*calls("cheat", model="claude-4.6-sonnet-thinking", billed_cost="0.009"))
    send(*calls("yuan", billed_cost="0.0057"))
    rows = compared(model="claude-sonnet-4-6-20260217")
    prices = [("yuan", D("0.07125")), ("honest", D("0.285")), ("anthropic", D("0.57")), ("cheat", D("0.9"))]
    assert column(rows, "per_million") == prices
    assert column(rows, "would_cost") == [(provider, price * D("1.2")) for provider, price in prices]
    assert [row["rank"] for row in rows.values()] == [1, 2, 3, 4]
    assert [row["basis"] for row in rows.values()] == ["billed", "billed", "estimate", "billed"]
    assert [row["overcharge"] for row in rows.values()] == ["0", "0", None, "0.2187"]
    assert compared() == rows
    assert D(api("compare")["paid"]) == sum(price for _, price in prices) * D("0.3")


def test_own_traffic_is_priced_by_bucket_and_at_each_hit_rate(send, compared):
    manage("set_multiplier", "no-cache", "0.3")
    send(*calls("anthropic"), *calls("no-cache", uncached=10_000, read=0, billed_cost="0.009"))
    assert column(compared(sort="would_cost"), "would_cost") == [("no-cache", D("0.3213")), ("anthropic", D("1.071"))]
    rows = compared(sort="would_cost_at_its_hit_rate")
    assert column(rows, "would_cost_at_its_hit_rate") == [("anthropic", D("0.342")), ("no-cache", D("0.54"))]
    assert [row["hit_rate"] for row in rows.values()] == [0.9, 0]


def test_a_charge_outranks_an_estimate_and_a_markup_carries_over(send, compared):
    send(*calls("relay", billed_cost="0.00114"), *calls("relay", 70, prefix="unbilled"))
    (relay,) = compared().values()
    assert (relay["basis"], D(relay["per_million"]), D(relay["would_cost"])) == ("billed", D("0.114"), D("0.114"))


def test_a_small_sample_is_named_and_gets_no_rank(send, compared):
    send(*calls("anthropic", 99, latency_ms=800), *calls("new", 3, billed_cost="0.001", latency_ms=5))
    send(event("failed", 0, output=0, model=SONNET, status="error", latency_ms=60_000))
    old, new = compared().values()
    assert (old["rank"], old["too_few"], old["error_rate"], old["latency_p95_ms"]) == (1, ["latency_p95"], 0.01, 800)
    assert (new["rank"], D(new["per_million"])) == (None, D("0.1"))
    assert new["too_few"] == ["price", "hit_rate", "overcharge", "error_rate", "latency_p50", "latency_p95"]


def test_unknown_is_never_zero(send, api, compared):
    send(*calls("a", model="mystery"), *calls("b", model="mystery", billed_cost="0.01"))
    b, a = compared().values()
    assert (b["per_million"], b["would_cost"], b["overcharge"], b["latency_p50_ms"]) == ("1", None, None, None)
    assert (a["rank"], a["per_million"], a["unpriced_requests"]) == (None, None, 30)
    assert api("compare", provider="a")["paid"] is None


def test_an_alias_counts_only_at_its_own_provider(send, compared):
    aliases = {"a": SONNET, "b": MODEL}
    save_rules([PriceRule(kind="alias", provider=at, model="prod", target=to) for at, to in aliases.items()], "test")
    send(*calls("anthropic"), *calls("a", model="prod"), *calls("b", model="prod"))
    assert {provider: row["rank"] for provider, row in compared(model=SONNET).items()} == {"a": 1, "anthropic": 1}


def test_filters_apply_and_other_projects_stay_out(send, api, compared):
    send(*calls("a", tags={"team": "x"}), *calls("b", user="ada"))
    send(*calls("theirs"), to=Project.objects.create(name="other"))
    assert set(compared()) == {"a", "b"}
    assert (list(compared(tag="team:x")), list(compared(user="ada")), compared(month="2026-07")) == (["a"], ["b"], {})
    assert api("compare", model="it's $requests")["providers"] == []
    api("compare", 400, sort="cheap")


def test_the_page_names_the_cheapest_in_the_chosen_currency(send, admin_client):
    assert "There is nothing to compare" in admin_client.get("/compare").text
    send(*calls("anthropic"))
    assert f"Only one provider served {SONNET}" in admin_client.get("/compare").text
    send(*calls("<relay>", billed_cost="0.00285"))
    manage("set_exchange_rate", "EUR", "2")
    manage("set_currency", "EUR")
    page = admin_client.get("/compare").text
    assert "&lt;relay&gt; was the cheapest, at €0.57 a million tokens against €1.14 at anthropic" in page
    assert "No request for gpt-9 matches" in admin_client.get("/compare", {"model": "gpt-9"}).text
    assert admin_client.get("/compare", {"since": "soon"}).status_code == 400

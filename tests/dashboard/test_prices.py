from decimal import Decimal

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from ingest.ledger.reprice import reprice
from ingest.models import Project
from ingest.runtime import jobs
from pricing import book, lookup
from pricing.changes import summary
from pricing.models import PriceChange, PriceRule
from pricing.usage import Terms
from tests.events import MODEL, RATES, event


@pytest.fixture
def price_form(admin_client):
    """Opens a model's form, and submits it with some fields changed."""

    def submit(model, provider, **changes):
        url = f"/prices/add?model={model}&provider={provider}"
        filled = {field.name: field.value() or "" for field in admin_client.get(url).context["form"]}
        return admin_client.post(url, filled | changes)

    return submit


def tiers(provider, model):
    cards = lookup.every_tier(book.current(), Terms(provider, model), lookup.today())
    return {(card.service_tier, card.above): (card.rates, set(card.assumed)) for card in cards}


@pytest.mark.parametrize(
    "name", ["openai/gpt-5.4", "google/gemini-3.1-pro-preview", "x-ai/grok-4.7", "anthropic/claude-sonnet-4-5"]
)
def test_saving_the_form_unchanged_keeps_every_rate(price_form, name):
    provider, model = name.split("/")
    before = tiers(provider, model)
    assert price_form(model, provider).status_code == 302
    assert PriceRule.objects.get().since == lookup.today()
    assert tiers(provider, model) == before and len(before) > 1


def test_other_tiers_follow_a_changed_rate_unless_they_are_filled_in(price_form):
    before = {tier: rates for tier, (rates, *_) in tiers("openai", "gpt-5.4").items()}
    halved = before["standard", 0]["uncached_input"] * 500_000
    price_form("gpt-5.4", "openai", uncached_input=halved, **{"output.batch.0": "1"})
    after = {tier: rates for tier, (rates, *_) in tiers("openai", "gpt-5.4").items()}
    assert all(after[tier]["uncached_input"] * 2 == before[tier]["uncached_input"] for tier in before)
    assert after["batch", 0]["output"] == Decimal("0.000001")


def test_a_first_price_holds_for_all_dates_and_can_have_a_long_context_band(price_form, send, api):
    price_form("new", "anthropic", uncached_input="2", output="10", above="1500", **{"uncached_input.standard.-1": "4"})
    send(event("short", 1500, output=0, model="new"), event("long", 1501, output=0, model="new"))
    send(event("cached", 0, read=1000, output=0, model="new"))
    assert [api(f"requests/{name}")["cost"] for name in ("short", "long", "cached")] == ["0.003", "0.006004", "0.002"]
    assert api("requests/cached")["flags"] == ["assumed_rate"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "at least one standard rate"),
        ({"uncached_input": "2", "cache_read": "0"}, "tick the box"),
        ({"uncached_input": "0.000002"}, "a price for one token"),
        ({"uncached_input": "3000", "output": "15000"}, "far more than any biller asks"),
        ({"uncached_input": "0.003", "output": "15"}, "nowhere near the input rate, $0.003"),
        ({"uncached_input": "0.3", "cache_read": "3"}, "dearer than uncached input"),
        ({"uncached_input": "2", "web_search": "10000"}, "far more than any biller asks"),
        ({"uncached_input": "-1"}, "greater than or equal to 0"),
        ({"uncached_input": "NaN"}, "Enter a number"),
        ({"uncached_input": "2", "above": "1000"}, "need both"),
    ],
)
def test_a_likely_slip_is_refused(price_form, fields, message):
    assert message in price_form("new", "", **fields).text
    assert not PriceRule.objects.exists()


def test_a_free_rate_can_be_confirmed(price_form):
    price_form("new", "", uncached_input="2", cache_read="0", free="on")
    assert PriceRule.objects.get().rates["cache_read_input_token_cost"] == "0"


def test_a_rule_that_has_no_effect_says_so(price_form, set_prices, admin_client):
    set_prices({"new": RATES}, provider="openai")
    price_form("new", "openai", since="", uncached_input="3")
    assert "outranks it" not in admin_client.get("/prices/rules").text
    admin_client.post("/prices/add?model=new&provider=openai", {"provider": "", "uncached_input": "4"})
    assert "outranks it" in admin_client.get("/prices/rules").text


def test_an_alias_and_a_discount_price_the_next_event(admin_client, send, api):
    assert "no price either" in admin_client.post("/prices/alias", {"model": "prod", "target": "nothing"}).text
    admin_client.post("/prices/alias", {"model": "Prod", "target": "claude-sonnet-4-6"})
    admin_client.post("/prices/factor", {"provider": "Anthropic", "direction": "discount", "percent": "12.5"})
    send(event("r", model="prod"))
    assert api("requests/r")["cost"] == "0.001575"
    assert summary(PriceChange.objects.latest("pk")) == "Set the rule for anthropic: 12.5% below list prices"


def test_a_removed_rule_stops_pricing_and_is_recorded(admin_client, set_prices, send, api):
    set_prices({MODEL: RATES})  # replaces the same rule
    admin_client.post(f"/prices/rules/{PriceRule.objects.get().pk}/remove")
    send(event("r"))
    assert api("requests/r")["cost"] is None
    change = PriceChange.objects.latest("pk")
    assert change.author == "admin" and summary(change).startswith(f"Removed the rule for {MODEL}: uncached input $2,")


def test_removing_all_takes_only_what_the_search_showed(admin_client, set_prices):
    set_prices({"a-1": RATES, "b": RATES, "a-2": RATES, "a-later": RATES})
    admin_client.post(f"/prices/rules/{PriceRule.objects.get(model='a-2').pk}/remove-all?q=a-")
    assert {rule.model for rule in PriceRule.objects.all()} == {"b", "a-later"}


def test_history_joins_the_catalog_and_dated_rules(price_form):
    price_form("claude-sonnet-4-6", "anthropic", uncached_input="1", since="2026-09-01")
    newest, *older = lookup.history(book.current(), Terms("anthropic", "claude-sonnet-4-6"))
    assert (str(newest.since), newest.card.source) == ("2026-09-01", "operator")
    assert (older[-1].since, older[-1].card.source) == (None, "catalog")


def test_a_price_per_thousand_tokens_on_the_form_is_caught_by_the_list_price(price_form):
    assert "list price, $2.5." in price_form("gpt-4o", "openai", uncached_input="0.0025", output="0.01").text
    assert not PriceRule.objects.exists()


def test_the_api_lists_models_in_use_and_searches_the_catalog(send, api):
    send(event("a"), event("b"), event("c", model="nobody-knows"))
    priced, unpriced = api("prices")["results"]
    assert (priced["requests"], priced["tiers"][0]["rates"]["cache_read"]) == (2, "0.0000002")
    assert (unpriced["unpriced_requests"], unpriced["tiers"]) == (1, [])
    assert api("prices", q="GPT-5.4")["results"][0]["tiers"][0]["price"]["provider"] == "openai"


def test_a_member_sees_only_their_own_volumes_and_changes_nothing(client, project, send):
    send(event("ours", model="our-model"))
    send(event("theirs", model="their-model"), to=Project.objects.create(name="other"))
    reprice("", "ada")
    project.members.add(member := User.objects.create(username="member"))
    client.force_login(member)
    page = client.get("/prices").text
    assert "our-model" in page and "their-model" not in page
    assert "of 2 requests" not in client.get("/prices/changes", follow=True).text
    for path in (
        "add",
        "alias",
        "factor",
        "reprice",
        "update",
        "rules/1",
        "currency/1",
        "rules/1/remove",
        "jobs/1",
        "jobs/1/apply",
    ):
        assert client.post(f"/prices/{path}").status_code == 403


def test_a_stale_preview_is_not_applied(admin_client, send, set_prices, api):
    send(event("r", model="new"))
    preview = admin_client.post("/prices/reprice").url
    jobs.run_waiting()
    set_prices({"new": RATES})
    second = admin_client.post(f"{preview}/apply").url
    jobs.run_waiting()
    assert api("requests/r")["cost"] is None
    admin_client.post(f"{second}/apply")
    jobs.run_waiting()
    assert api("requests/r")["cost"] == "0.0012"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_price_file_is_read_as_windows_saves_it(db, tmp_path, encoding):
    (file := tmp_path / "prices.json").write_text('{"Zoë": {"input_cost_per_token": 1.1e-6}}', encoding)
    call_command("load_prices", file)
    assert PriceRule.objects.get(model="zoë").rates == {"input_cost_per_token": "0.0000011"}


def test_a_model_with_two_prices_in_one_file_is_refused(db, tmp_path):
    (file := tmp_path / "p.json").write_text(
        '{"m": {"input_cost_per_token": 1e-6}, "M": {"input_cost_per_token": 2e-6}}'
    )
    with pytest.raises(CommandError, match="listed twice"):
        call_command("load_prices", file)

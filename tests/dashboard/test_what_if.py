"""A what-if must equal the ledger's own pricing of each request, read from its reports and moved to the target."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from msgspec import structs

from dashboard.queries import alike
from dashboard.queries.selection import Selection
from dashboard.queries.what_if import Target, moved_to, what_if
from ingest.intake import accept
from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.reports import merged, unpack
from ingest.models import Request
from ingest.sources.relays import demo as relay_demo
from pricing import book, rules
from pricing.cost import price
from pricing.models import PriceRule
from pricing.money import multiplied
from pricing.usage import Terms
from tests.events import MODEL, MONTH, RATES, event

DAY = 86400
SONNET = "claude-sonnet-4-5"
HALF = {name: str(Decimal(rate) / 2) for name, rate in RATES.items()}
THIRDS = {name: str(round(Decimal(rate) / 3, 19)) for name, rate in RATES.items()}
TIERED = RATES | {
    "input_cost_per_token_above_200k_tokens": "0.000004",
    "output_cost_per_token_above_200k_tokens": "0.000015",
    "output_cost_per_reasoning_token": "0.00000333333",
    "input_cost_per_audio_token": "0.00001",
    "input_cost_per_request": "0.0005",
}
TARGETS = [
    Target(model="thirds"),
    Target(model="tiered"),
    Target(model="dated"),
    Target(model="gpt-5.4"),
    Target(model="gemini-2.5-pro", tier="batch"),
    Target(model="deepseek-v4-pro"),
    Target(model="glm-4.6", provider="zhipuai"),
    Target(model="text-embedding-3-small"),
    Target(provider="aws"),
    Target(provider="cheap-relay"),
    Target(tier="priority"),
    Target(model="no-such-model"),
    Target(),
]


def random_event(pick, name):
    size = pick.choice([3000, 3000, 3000, 150_000, 400_000])
    uncached, write, read, output = (pick.choice([0, 1, 1, 1]) * pick.randrange(n) for n in (size, 900, size, 400))
    call = event(name, uncached, write, read, output, at=pick.randrange(4 * DAY))
    call["model"] = pick.choice([SONNET, SONNET, MODEL, "no-such-model"])
    usage, chance = call["usage"], pick.random()
    if chance < 0.1:
        hour = pick.choice([write, write // 2])
        usage["cache_creation"] = {"ephemeral_1h_input_tokens": hour, "ephemeral_5m_input_tokens": write - hour}
    elif chance < 0.15:
        usage["server_tool_use"] = {"web_search_requests": pick.randrange(1, 3)}
    elif chance < 0.2:
        usage |= pick.choice([{"service_tier": "batch"}, {"inference_geo": "us"}])
    elif chance < 0.23:
        usage["iterations"] = [usage | {"type": "message"}, usage | {"type": "compaction"}]
    elif chance < 0.27:
        call |= {"usage": {}, "status": pick.choice(["ok", "error"])}
    elif chance < 0.5:
        call |= {"provider": "openai", "model": "gpt-5.4"}
        call["usage"] = {
            "prompt_tokens": uncached + read,
            "completion_tokens": output,
            "prompt_tokens_details": {"cached_tokens": read, "audio_tokens": uncached // 2 if chance < 0.3 else 0},
            "completion_tokens_details": {"reasoning_tokens": pick.choice([0, output // 2, output])},
        }
    return call


def priced_alone(target):
    prices, amounts = book.current(), []
    for entry in store.entries(Request.objects.all()):
        _, call = Costing(prices).read(merged(unpack(entry)))
        terms = moved_to(prices, call.terms, target)
        cost = price(prices, terms, call.timestamp, call.charged) if call.charged else None
        if entry.status != "error":
            amounts.append(cost and multiplied(cost.total, prices.unit_cost(terms.provider, call.timestamp)))
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None, amounts.count(None)


def test_it_equals_pricing_each_request_alone(project, send, set_prices):
    set_prices({"thirds": THIRDS, "tiered": TIERED})
    set_prices({"dated": RATES}, since=date(2026, 8, 16))
    set_prices({"dated": TIERED}, since=date(2026, 8, 18))
    credit = PriceRule(kind=PriceRule.Kind.UNIT_COST, provider="cheap-relay", currency="USD", paid="1", credit="7.3")
    rules.save_rules([credit, PriceRule(kind=PriceRule.Kind.FACTOR, provider="aws", factor="0.8371")], "test")
    pick = random.Random(0)
    send(*(random_event(pick, f"r{n}") for n in range(1200)))
    everything = Selection((project.pk,))

    for target in TARGETS:
        estimate = what_if(everything, target)
        assert (estimate.whole.would_cost, estimate.whole.unpriced_requests) == priced_alone(target), target
        assert sum(line.priced_cost for line in estimate.by_model.values()) == estimate.whole.priced_cost
    assert estimate.whole.difference == 0


def test_requests_that_differ_only_in_their_counts_are_priced_together(project, send):
    send(*(event(f"r{n}", 100 + n, 5, 7 * n + 1, at=n * 3600) for n in range(100)))
    sorter = alike.Sorter(Selection((project.pk,)), book.current(), [Terms("anthropic", MODEL)])
    assert [kind.requests for kind in sorter.kinds()] == [100]


def test_each_request_meets_the_long_context_threshold_by_itself(project, send, set_prices):
    set_prices({"long": RATES | {"input_cost_per_token_above_200k_tokens": "0.000004"}})
    send(*(event(f"r{n}", size, output=0) for n, size in enumerate([150_000, 200_000, 200_001, 250_000])))
    estimate = what_if(Selection((project.pk,)), Target(model="long"))
    assert estimate.whole.would_cost == 350_000 * 20_000 + 450_001 * 40_000


def test_a_direct_call_follows_the_new_model_to_its_maker(db):
    prices, direct = book.current(), Terms("anthropic", SONNET, "batch", "us")
    assert moved_to(prices, direct, Target(model="gpt-5.4")) == Terms("openai", "gpt-5.4", "batch")
    assert moved_to(prices, direct, Target(model="claude-haiku-4-5")).region == "us"
    assert moved_to(prices, structs.replace(direct, provider="a-relay"), Target(model="gpt-5.4")).provider == "a-relay"
    assert moved_to(prices, direct, Target(provider="Bedrock")) == Terms("aws", SONNET, "batch")


def test_the_api_compares_only_what_is_priced_both_ways(send, api, set_prices):
    set_prices({"half": HALF})
    send(event("a", 1_000_000, output=0), event("b", 3_000_000, output=0, model="mine"), event("c", usage={}))
    answer = api("what-if", month=MONTH, as_model="half")
    assert (answer["cost"], answer["would_cost"], answer["difference"]) == ("2", "4", "-1")
    assert (answer["requests"], answer["compared_requests"], answer["unpriced_requests"]) == (3, 1, 1)
    assert api("what-if", as_model="half", model="mine")["difference"] is None
    unknown = api("what-if", as_model="no-such-model")
    assert (unknown["would_cost"], unknown["unpriced_requests"]) == (None, 3)
    of_nothing = [api("what-if", as_model=model, user="nobody")["would_cost"] for model in ("half", "no-such-model")]
    assert of_nothing == ["0", None]


def test_a_relay_keeps_the_multiplier_that_its_log_gave(project):
    events = relay_demo.events_of_day(date(2026, 8, 18), datetime(2027, 1, 1, tzinfo=UTC))
    accept.take(project.pk, events, lambda one: one)
    at_the_relay = what_if(Selection((project.pk,)), Target(tier="standard"))
    direct = what_if(Selection((project.pk,)), Target(provider="anthropic"))
    assert at_the_relay.whole.difference == 0
    assert direct.whole.difference > 0


@pytest.mark.parametrize("query", [{}, {"as_tier": "gold"}, {"as_model": "half", "colour": "red"}])
def test_the_api_refuses_a_question_that_it_cannot_answer(api, query):
    api("what-if", 400, **query)


def test_the_page_says_what_it_assumes_and_what_it_left_out(send, admin_client, set_prices):
    set_prices({"half": HALF})
    send(event("a", 1_000_000, output=0), event("b", usage={}))
    assert "Choose a model" in admin_client.get("/what-if").text
    page = admin_client.get("/what-if", {"as_model": " half "}).text
    assert "1 request would cost $1.00 on half. That is $1.00 (50.0%) less than now." in page
    assert "1 request is left out, since it has no usage." in page
    assert "Token counts stay the same" in page
    assert "None of these requests can be priced on nothing." in admin_client.get("/what-if?as_model=nothing").text
    assert admin_client.get("/what-if?as_tier=gold").status_code == 400

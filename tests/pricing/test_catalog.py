from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pricing import catalog
from pricing.book import PriceBook
from pricing.cost import price
from pricing.litellm_list.entries import Figures
from pricing.litellm_list.index import Index
from pricing.money import to_usd
from pricing.times import microseconds
from pricing.usage import SERVICE_TIERS, Terms, Usage

BOOK = PriceBook(catalog.bundled())
WHEN = "2026-12-22T12:00"


def at(when):
    return datetime.fromisoformat(when).replace(tzinfo=UTC)


def card(provider, model, when=WHEN, size=0, **terms):
    return BOOK.card(Terms(provider, model, **terms), microseconds(at(when)), size)


def per_million(item, *args, **options):
    found = card(*args, **options)
    assert item not in found.assumed
    return found.rates[item] * 10**6


def cost(provider, model, *usages, **terms):
    return price(BOOK, Terms(provider, model, **terms), microseconds(at(WHEN)), list(usages))


@pytest.mark.parametrize(
    "provider", ["anthropic", "openai", "google", "aws", "azure", "x-ai", "mistral", "groq", "deepseek"]
)
def test_every_listed_model_costs_what_the_catalog_itself_computes(provider):
    compared, alone = 0, PriceBook(replace(BOOK.catalog, litellm=Index(Figures("0", date.min, [], {}))))
    for model in BOOK.catalog.providers[provider].models:
        if not (model.is_match(model.id) and model.get_prices(at(WHEN)).output_mtok):
            continue
        if model.id.endswith("search-preview"):
            continue  # the catalog leaves out their fee
        for size in (1000, 300_000):
            theirs = genai_prices.Usage(input_tokens=size, cache_read_tokens=400, output_tokens=70)
            expected = genai_prices.calc_price(theirs, model.id, provider_id=provider, genai_request_timestamp=at(WHEN))
            ours = price(alone, Terms(provider, model.id), microseconds(at(WHEN)), [Usage(size - 400, 400, None, 70)])
            assert abs(to_usd(ours.total) - expected.total_price) < Decimal("1e-9"), model.id
            compared += 1
    assert compared


@pytest.mark.parametrize(
    ("provider", "model", "listed_as"),
    [
        ("anthropic", "claude-opus-5-6[1m]", "claude-opus-5-6"),
        ("relay", "anthropic/claude-sonnet-4-6", "claude-sonnet-4-6"),
        ("relay", "openrouter/anthropic/Claude-Sonnet-4.5", "claude-sonnet-4-5"),
        ("relay", "openai-gpt-4.1", "gpt-4.1"),
        ("google", "models/gemini-2.0-flash-001", "gemini-2.0-flash"),
        ("google", "publishers/anthropic/models/claude-sonnet-4-5@20250929", "claude-sonnet-4-5"),
        ("google", "gemini-2.5-flash-lite-preview-06-17", "gemini-2.5-flash-lite"),
        ("anthropic", "claude-3-5-sonnet-20241022", "claude-3-5-sonnet"),
        ("openai", "gpt-4o-2024-05-13", "gpt-4o-2024-05-13"),
        ("openai", "ft:gpt-4o-mini-2024-07-18:acme:support:9xYz", "ft:gpt-4o-mini"),
        ("azure", "gpt-4o-mini-2024-07-18.ft-0a1b2c", "gpt-4o-mini-2024-07-18.ft-"),
        ("aws", "arn:aws:bedrock:us-east-1::foundation-model/amazon.nova-pro-v1:0", "amazon.nova-pro-v1:0"),
        ("aws", "global.anthropic.claude-sonnet-4-6", "global.anthropic.claude-sonnet-4-6-v1:0"),
        ("relay", "bedrock/converse/global.anthropic.claude-sonnet-4-6", "claude-sonnet-4-6"),
        ("relay", "claude-fable-5.1", "claude-fable-5-1"),
        ("relay", "glm-4.6", "GLM-4.6"),
        ("relay", "databricks-claude-sonnet-4-5", "claude-sonnet-4-5"),
        ("aws", "qwen.qwen3-coder-30b-a3b-instruct", "qwen.qwen3-coder-30b-a3b-v1:0"),
        ("google", "gemini-live-2.5-flash-native-audio", "gemini-live-2.5-flash"),
        ("fireworks", "fireworks_ai/accounts/fireworks/models/llama-v3p1-8b-instruct", "llama-v3p1-8b-instruct"),
        ("relay", "text-embedding-3-small", "text-embedding-3-small"),
    ],
)
def test_other_spellings_of_a_model_find_its_price(provider, model, listed_as):
    assert card(provider, model).model == listed_as


@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("google", "gemini-3.8-flash-foo"),
        ("anthropic", "claude-opus-4-10"),
        ("anthropic", "claude-sonnet-4-6-turbo"),
        ("openai", "gpt-5-nano-deluxe"),
        ("openai", "ft:gpt-5:acme::x"),
        ("deepseek", "deepseek-r1-distill-qwen-7b"),
        ("aws", "arn:aws:bedrock:us-east-1:1:application-inference-profile/o3"),
        ("cerebras", "qwen-3-coder-480b"),
        ("ollama", "deepseek-r1:latest"),
        ("openai", ""),
    ],
)
def test_a_similar_name_or_an_empty_listing_has_no_price(provider, model):
    assert card(provider, model) is None


def test_a_relay_is_priced_at_its_makers_list_and_says_so():
    assert "list price of OpenAI" in str(card("relay", "o3").modifiers[0])


@pytest.mark.parametrize(
    ("item", "provider", "model", "options", "rate"),
    [
        ("uncached_input", "anthropic", "claude-sonnet-4-6", {"when": "2026-06-01", "service_tier": "batch"}, "1.5"),
        (
            "output",
            "anthropic",
            "claude-sonnet-4-6",
            {"when": "2026-03-01", "service_tier": "batch", "size": 200_001},
            "11.25",
        ),
        ("output", "openai", "gpt-5.4", {"when": "2026-06-01", "service_tier": "flex"}, "7.5"),
        ("cache_read", "google", "gemini-3.1-pro-preview", {"when": "2026-06-01", "service_tier": "batch"}, "0.2"),
        ("output", "google", "gemini-3.1-pro-preview", {"service_tier": "priority"}, "21.6"),
        ("cache_write_1h", "anthropic", "claude-opus-5-6", {"service_tier": "fast", "region": "us"}, "17.6"),
        ("uncached_input", "anthropic", "claude-haiku-4-5", {"region": "us"}, "1"),
        ("uncached_input", "openai", "gpt-5.4", {"region": "residency"}, "2.75"),
        ("uncached_input", "openai", "gpt-4o", {"region": "residency"}, "2.5"),
        ("uncached_input", "google", "claude-sonnet-4-6", {"region": "vertex-regional"}, "3.3"),
        ("uncached_input", "google", "gemini-2.5-pro", {"region": "vertex"}, "1.25"),
        ("cache_write_12h", "openai", "gpt-6.2-sol", {}, "4"),
        ("input_audio", "openai", "gpt-4o-audio-preview", {}, "40"),
        ("uncached_input", "x-ai", "grok-4.3", {"size": 200_000}, "2.5"),
        ("uncached_input", "deepseek", "deepseek-v4-pro", {"when": "2026-12-22T02:00"}, "1.32"),
        ("uncached_input", "deepseek", "deepseek-v4-pro", {"when": "2026-12-22T05:00"}, "0.66"),
        ("uncached_input", "deepseek", "deepseek-v4-pro", {"when": "2026-12-26T02:00"}, "0.66"),
        ("uncached_input", "deepseek", "deepseek-v4-pro", {"when": "2026-10-01T02:00"}, "0.66"),
        ("uncached_input", "deepseek", "deepseek-v4-pro", {"when": "2026-06-01T02:00"}, "0.435"),
        ("uncached_input", "deepseek", "deepseek-v4-flash", {"when": "2026-08-25T02:00"}, "0.44"),
    ],
)
def test_the_catalogs_silent_gaps_are_closed(item, provider, model, options, rate):
    assert per_million(item, provider, model, **options) == Decimal(rate)


def test_a_tier_with_no_known_rate_is_assumed():
    assert cost("anthropic", "claude-sonnet-4-6", Usage(10, output=1), service_tier="priority").assumed


def test_each_sub_call_takes_its_own_models_rates():
    both = cost("anthropic", "claude-haiku-4-5", Usage(1000, output=0), Usage(1000, output=0, model="claude-opus-4-8"))
    assert to_usd(both.total) == Decimal("0.006")


def test_gemini_2_bills_a_grounded_prompt_once_and_gemini_3_each_query():
    searches = Usage(0, parts={"web_search": 3})
    assert to_usd(cost("google", "gemini-2.5-flash", searches).total) == Decimal("0.035")
    assert to_usd(cost("google", "gemini-3.1-pro-preview", searches).total) == Decimal("0.042")


def test_a_fee_with_no_rate_is_flagged_and_never_makes_a_call_free():
    assert cost("openai", "gpt-5.4", Usage(10, parts={"code_execution": 1})).partial
    assert cost("openai", "gpt-5.4", Usage(parts={"search_unit": 1})) is None


counts = st.integers(0, 400_000)


@given(
    st.sampled_from(
        ["claude-sonnet-4-5", "gpt-5.4", "gpt-6.2-sol", "gemini-2.5-flash", "deepseek-v4-pro", "gpt-realtime"]
    ),
    st.sampled_from(SERVICE_TIERS),
    st.builds(
        Usage,
        counts,
        counts,
        counts,
        counts,
        st.dictionaries(st.sampled_from(["cache_write_1h", "input_audio", "reasoning", "output_audio"]), counts),
    ),
)
def test_lines_charge_every_token_once_and_add_up(model, tier, usage):
    found = cost("relay", model, usage, service_tier=tier)
    assert sum(quantity for _, quantity, _, _ in found.lines) == usage.input + usage.output
    assert sum(amount for _, _, amount, _ in found.lines) == found.total
    for item, quantity, amount, _ in found.lines:
        assert amount > 0
        assert abs(to_usd(amount) - quantity * found.cards[0].rates[item]) <= Decimal("5e-11")
    plain = Usage(
        usage.input,
        output=usage.output,
        parts=usage.parts | {"input_audio": min(usage.parts.get("input_audio", 0), usage.uncached_input)},
    )
    assert abs(found.total + found.saved - cost("relay", model, plain, service_tier=tier).total) <= 3

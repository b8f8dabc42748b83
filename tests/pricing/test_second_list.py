"""The biller's own price, from LiteLLM's list where genai-prices lacks it."""

import json
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from pricing import catalog, lookup
from pricing.book import PriceBook
from pricing.cost import price
from pricing.litellm_list import index
from pricing.litellm_list.compact import compact
from pricing.models import PriceRule
from pricing.money import usd_text
from pricing.times import microseconds
from pricing.usage import Terms, Usage

BOOK = PriceBook(catalog.bundled())
WHEN = "2026-12-22T12:00"
NOVA = "amazon.nova-pro-v1:0"


def at(when):
    return microseconds(datetime.fromisoformat(when).replace(tzinfo=UTC))


def card(provider, model, when=WHEN, size=0, book=BOOK, **terms):
    return book.card(Terms(provider, model, **terms), at(when), size)


def input_rate(*args, **options):
    """In USD per million, with why it is assumed."""
    found = card(*args, **options)
    doubt = found.assumed.get("uncached_input")
    return f"{(found.rates['uncached_input'] * 10**6).normalize():f}", doubt and doubt.code


def cost(provider, model, usage, book=BOOK):
    found = price(book, Terms(provider, model), at(WHEN), [usage])
    assert not found.partial
    return usd_text(found.total), found.assumed


def with_list(entries):
    data, wrong = compact(entries, date(2026, 9, 15))
    assert not wrong
    return PriceBook(replace(BOOK.catalog, litellm=index.Index(index.read(data))))


def with_price(model, **rates):
    rule = PriceRule(pk=1, model=model, rates=rates, author="ada", created_at=datetime(2026, 1, 1, tzinfo=UTC))
    return PriceBook(BOOK.catalog, [rule])


@pytest.mark.parametrize(
    ("provider", "model", "options", "rate"),
    [
        ("azure", "DeepSeek-V4-Pro", {}, "1.74"),
        ("azure", "azure/eu/gpt-4o", {}, "2.75"),
        ("azure", "gpt-4o", {"region": "us-gov"}, "3.438"),
        ("azure", "text-embedding-3-small", {}, "0.02"),
        ("aws", f"eu.{NOVA}", {}, "1.05"),
        ("aws", f"eu.{NOVA}", {"region": "eu-west-1"}, "0.92"),
        ("aws", f"eu.{NOVA}", {"region": "eu-west-2"}, "1.13"),
        ("aws", f"bedrock/converse/{NOVA}", {"region": "ap-south-1"}, "0.94"),
        ("aws", f"arn:aws:bedrock:eu-west-3:1:inference-profile/eu.{NOVA}", {}, "1.18"),
        ("aws", f"us.{NOVA}", {"region": "us-east-1"}, "0.8"),
        ("aws", "eu.anthropic.claude-sonnet-4-6", {"region": "eu-west-1"}, "3.3"),
        ("aws", "global.anthropic.claude-sonnet-4-6", {"region": "ap-south-1"}, "3"),
        ("aws", "anthropic.claude-sonnet-4-6", {"region": "eu-west-2"}, "3.3"),
        ("aws", "us-gov.anthropic.claude-opus-5", {"region": "us-gov-west-1"}, "6"),
        ("google", "gemini-2.0-flash", {}, "0.1"),
        ("google", "gemini-2.0-flash", {"region": "vertex"}, "0.15"),
        ("deepinfra", "openai/gpt-oss-120b", {}, "0.037"),
        ("api.deepinfra.com", "gpt-oss-120b", {}, "0.037"),
        ("dashscope", "qwen3.5-flash", {}, "0.1"),
        ("dashscope", "qwen3.5-flash", {"region": "cn"}, "0.029"),
        ("alibaba", "Qwen3-Max", {"size": 32_001}, "2.4"),
        ("relay", "qwen-plus", {}, "0.4"),
        ("volcengine", "doubao-seed-2-0-pro-260215", {"size": 40_000}, "0.7"),
        ("relay", "doubao-seed-2.0-pro", {}, "0.46"),
        ("zhipuai", "glm-5", {"size": 31_999}, "0.552"),
        ("zhipuai", "glm-5", {"size": 32_000}, "0.828"),
        ("zai", "glm-5", {"size": 60_000}, "1"),
        ("dashscope", "deepseek-v4-flash-0731", {"when": "2026-12-22T14:00"}, "0.22"),
        ("dashscope", "deepseek-v4-flash-0731", {"when": "2026-12-22T13:59"}, "0.44"),
    ],
)
def test_a_call_gets_its_billers_own_rate_with_no_flag(provider, model, options, rate):
    assert input_rate(provider, model, **options) == (rate, None)


@pytest.mark.parametrize(
    ("provider", "model", "options", "why"),
    [
        ("aws", NOVA, {"region": "af-south-1"}, "other_region"),
        ("aws", "anthropic.claude-sonnet-4-6", {"region": "us-gov-west-1"}, "other_region"),
        ("aws", "anthropic.claude-sonnet-4-6", {}, "lists_differ"),
        ("azure", "azure/apac/gpt-4o", {}, "other_region"),
        ("moonshotai", "kimi-k3", {"region": "cn"}, "other_region"),
        ("dashscope", "qwen3-coder-plus-2025-07-22", {"region": "cn"}, "other_region"),
        ("github_copilot", "gpt-4o", {}, "maker_rate"),
        ("azure", "deepseek-v4-pro", {"service_tier": "batch"}, "usual_ratio"),
        ("byteplus", "doubao-seed-2-0-pro-260215", {}, "maker_rate"),
        ("deepinfra", "gpt-4o", {}, "maker_rate"),
        ("hosted_vllm", "Qwen/qwen-plus", {}, "maker_rate"),
        ("dashscope", "qwen-plus", {"service_tier": "priority"}, "standard_rate"),
        ("fireworks", "accounts/fireworks/models/gemma-3-27b-it", {}, "lists_differ"),
    ],
)
def test_a_rate_that_may_not_be_the_billers_own_is_assumed(provider, model, options, why):
    assert input_rate(provider, model, **options)[1] == why


def test_a_cloud_that_lists_no_price_for_an_open_model_does_not_take_its_makers_unflagged():
    book = with_list({})
    assert input_rate("azure", "deepseek-v4-pro", book=book)[1] == "maker_rate"
    assert input_rate("azure", "gpt-4o", book=book) == ("2.5", None)


def test_the_receipt_says_which_list_was_used_where_they_disagree():
    newer = card("google", "gemini-3.8-flash", "2027-01-02")
    assert "genai-prices was used. For a million tokens LiteLLM has $0.75 input" in str(newer.modifiers[0])
    assert input_rate("google", "gemini-3.8-flash", "2027-01-02") == ("1.5", None)
    assert not card("google", "gemini-3.8-flash", "2026-12-01").modifiers
    own = card("azure", "deepseek-v4-pro")
    assert str(own.origin).startswith("LiteLLM 1.") and "LiteLLM was used" in str(own.modifiers[0])


def test_a_regional_price_keeps_the_dated_history():
    model, first, second = "gpt-5.6-sol", "2026-07-15", "2026-09-15"

    def listed(provider, day, times="1"):
        rates = card("openai", model, day).rates
        per_token = {"input": rates["uncached_input"], "output": rates["output"]}
        costs = {f"{side}_cost_per_token": str(rate * Decimal(times)) for side, rate in per_token.items()}
        return costs | {"litellm_provider": provider}

    def azure(book, name, day):
        return input_rate("azure", name, day, book=book)

    assert [input_rate("openai", model, day)[0] for day in (first, second)] == ["5", "4"]
    current = {model: listed("openai", second), f"azure/{model}": listed("azure", second)}
    regional = with_list(current | {f"azure/eu/{model}": listed("azure", second, "1.1")})
    assert [azure(regional, f"azure/eu/{model}", day) for day in (first, second)] == [("5.5", None), ("4.4", None)]
    not_passed_on = with_list(current | {f"azure/{model}": listed("azure", first)})
    assert azure(not_passed_on, model, second) == ("5", None)
    outdated = with_list({model: listed("openai", first), f"azure/{model}": listed("azure", first)})
    assert azure(outdated, model, second) == ("4", None)


def test_a_scheduled_price_starts_on_its_day_and_a_zero_is_not_a_price():
    later = [{"effective_at": "2027-02-01T00:00:00Z", "input_cost_per_token": 2e-6}]
    book = with_list(
        {
            "host/a": {"litellm_provider": "host", "input_cost_per_token": 1e-6, "scheduled_pricing": later},
            "host/b": {"litellm_provider": "host", "input_cost_per_token": 0, "output_cost_per_token": 0},
        }
    )
    assert [input_rate("host", "a", day, book=book)[0] for day in ("2027-01-31", "2027-02-01")] == ["1", "2"]
    assert [period.since for period in lookup.history(book, Terms("host", "a"))] == [date(2027, 2, 1), None]
    assert card("host", "b", book=book) is None


def test_every_bundled_entry_is_found_under_its_own_name():
    models = json.loads(index.BUNDLED.read_bytes())["lists"]
    for label in ("azure_ai", "dashscope", "volcengine", "vertex_ai", "cohere", "xai"):
        for name in models[label]:
            if not name.startswith("cn/"):
                assert card(label, f"{label}/{name}"), name


@pytest.mark.parametrize(
    ("provider", "model", "usage", "expected"),
    [
        ("perplexity", "sonar", Usage(0, parts={"request_low": 1}), ("0.005", False)),
        ("perplexity", "sonar-pro", Usage(0, parts={"request_high": 1, "web_search": 3}), ("0.014", False)),
        ("perplexity", "perplexity/sonar", Usage(1000, parts={"request_medium": 1}), ("0.009", False)),
        ("perplexity", "perplexity/sonar", Usage(1000), ("0.00025", False)),
        ("perplexity", "sonar", Usage(0), ("0.005", True)),
        ("perplexity", "sonar-deep-research", Usage(0, parts={"request_low": 1, "web_search": 4}), ("0.02", False)),
        ("google", "gemini-2.5-flash", Usage(0, parts={"maps_search": 3}), ("0.025", False)),
        ("google", "gemini-3.5-flash", Usage(0, parts={"maps_search": 3}), ("0.042", False)),
        ("cohere", "rerank-v3.5", Usage(500), ("0.002", False)),
        ("cohere", "rerank-v4.0-pro", Usage(parts={"search_unit": 2}), ("0.005", False)),
        ("dashscope", "qwen-plus", Usage(0, 100_000), ("0.008", False)),
        ("dashscope", "qwen-plus", Usage(0, 100_000, parts={"cache_read_explicit": 100_000}), ("0.004", False)),
        ("zhipuai", "glm-4.7", Usage(1000, output=199), ("0.000495497", False)),
        ("zhipuai", "glm-4.7", Usage(1000, output=200), ("0.0008002", False)),
        ("zhipuai", "glm-4.7", Usage(40_000, output=1000), ("0.024287", False)),
    ],
)
def test_fees_and_bands_that_one_list_lacks(provider, model, usage, expected):
    assert cost(provider, model, usage) == expected


def test_audio_in_both_seconds_and_tokens_is_charged_once():
    usage = Usage(1010, parts={"input_audio": 1000, "audio_seconds": 8})
    text = {"input_cost_per_token": "0.000001"}
    assert cost("host", "m", usage, with_price("m", **text, input_cost_per_second="0.001")) == ("0.00801", False)
    assert cost("host", "m", usage, with_price("m", **text, input_cost_per_audio_token="0.00002")) == ("0.02001", False)


def test_an_operators_price_still_covers_regions_snapshots_and_fees():
    flat = with_price("sonar", input_cost_per_token="0", input_cost_per_request="0.001")
    assert cost("perplexity", "sonar", Usage(0, parts={"request_high": 1}), flat) == ("0.001", False)
    qwen = with_price("qwen-plus", input_cost_per_token="0.000002", cache_read_input_token_cost="0.0000004")
    explicit = Usage(0, 1000, parts={"cache_read_explicit": 1000})
    assert cost("dashscope", "qwen-plus-2025-07-14", explicit, qwen) == ("0.0002", True)
    dotted = with_price("claude-sonnet-4.5", input_cost_per_token="0.000001")
    assert card("relay", "anthropic/claude-sonnet-4.5-20250929", book=dotted).source == "operator"
    azure = with_price("gpt-4o", input_cost_per_token="0.000001")
    assert card("azure", "azure/eu/gpt-4o-2024-08-06", book=azure).rates["uncached_input"] == Decimal("0.000001")


@pytest.mark.parametrize(
    ("model", "plain"),
    [
        ("claude-4.5-sonnet-thinking", "claude-sonnet-4-5"),
        ("claude-4.6-opus-high-thinking", "claude-opus-4-6"),
        ("claude-4.6-opus-max-thinking", "claude-opus-4-6"),
        ("claude-sonnet-4-5-20250929-thinking", "claude-sonnet-4-5"),
        ("claude-3.7-sonnet-thinking", "claude-3-7-sonnet-latest"),
        ("anthropic/claude-opus-4.6:high", "claude-opus-4-6"),
        ("gpt-5.4-xhigh", "gpt-5.4"),
        ("gpt-5.2(high)", "gpt-5.2"),
        ("gpt-5.1-codex-max-high", "gpt-5.1-codex-max"),
        ("gpt-5-mini-2025-08-07-minimal", "gpt-5-mini"),
        ("o4-mini-low", "o4-mini"),
        ("gemini-2.5-flash-nothinking", "gemini-2.5-flash"),
        ("gemini-2.5-flash-thinking-1024", "gemini-2.5-flash"),
        ("gemini-3.1-pro-high", "gemini-3.1-pro-preview"),
        ("grok-3-mini-high", "grok-3-mini"),
    ],
)
def test_an_effort_suffix_is_not_another_model(model, plain):
    assert card("relay", model).rates == card("relay", plain).rates


@pytest.mark.parametrize("model", ["gpt-5.4-max", "qwen-plus-high", "claude-4.6-opus-high-fast", "doubao-seed-2-0"])
def test_a_suffix_that_may_change_the_price_is_not_dropped(model):
    assert card("relay", model) is None

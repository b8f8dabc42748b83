"""Bodies whose price depends on more than their four buckets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.calls import flags
from ingest.calls.event import MAX_TAGS, Event, EventError
from ingest.intake.scrub import to_report
from ingest.ledger.costing import Costing
from ingest.ledger.reports import contributing, merged
from pricing import catalog
from pricing.book import PriceBook
from pricing.money import usd_text

COSTING = Costing(PriceBook(catalog.bundled()))
USAGE = {"input_tokens": 1000, "output_tokens": 100}
CHAT = {"prompt_tokens": 1000, "completion_tokens": 100}
FAST = USAGE | {"speed": "fast", "server_tool_use": {"web_search_requests": 1}}
SEARCHED = {"usage": USAGE, "output": [{"type": "web_search_call"}], "tools": [{"type": "web_search_preview"}]}


def report(**fields):
    return to_report(Event(**fields), arrived=1_798_000_000_000_000)


def entry(**fields):
    return COSTING.entry(1, [report(**fields)])


@pytest.mark.parametrize(
    ("model", "response", "cost"),
    [
        ("gpt-image-1.5", {"usage": USAGE}, "0.0082"),
        ("gpt-image-1.5", {"usage": USAGE | {"output_tokens_details": {"image_tokens": 50}}}, "0.0071"),
        ("gpt-image-2", {"usage": USAGE, "svg_usage": USAGE | {"model": "gpt-5"}}, "0.01025"),
        ("gemini-2.5-pro", {"usage_metadata": {"prompt_token_count": 1000, "traffic_type": None}}, "0.00075"),
        ("vertex_ai/gemini-2.5-pro", {"usage_metadata": {"prompt_token_count": 1000}}, "0.00125"),
        ("claude-opus-4-8", {"usage": {"inputTokens": 1000, "outputTokens": 100, "raw": FAST}}, "0.025"),
        ("claude-opus-4-8", {"usage_metadata": USAGE, "response_metadata": {"usage": FAST}}, "0.025"),
        ("claude-sonnet-4-6", {"usage": USAGE | {"details": {"cache_read_input_tokens": 500}}}, "0.00315"),
        (
            "claude-sonnet-4-6",
            {"usage": CHAT | {"iterations": [USAGE, USAGE | {"cache_read_input_tokens": 500}]}},
            "0.00915",
        ),
        ("whisper-1", {"usage": {"input_tokens": 0, "output_tokens": 0, "audio_seconds": 59.5}}, "0.006"),
        ("voxtral-mini-2602", {"usage": CHAT | {"prompt_audio_seconds": 60}}, "0.003"),
        ("command-r", {"usage": {"billed_units": USAGE | {"output_tokens": 0}, "tokens": USAGE}}, "0.0005"),
        ("gpt-4o", SEARCHED | {"model": "gpt-4o"}, "0.0285"),
        ("gpt-5", SEARCHED | {"model": "gpt-5"}, "0.01225"),
        ("gpt-4o-search-preview", {"usage": CHAT}, "0.0285"),
    ],
)
def test_everything_that_a_body_says_of_its_price_is_applied(model, response, cost):
    got = entry(model=model, response=response)
    assert (usd_text(got.cost), flags.names(got.flags)) == (cost, [])


def test_a_charge_is_read_in_camel_case_too():
    got = entry(usage=CHAT | {"cost": 0, "isByok": True, "costDetails": {"upstreamInferenceCost": 0.2}})
    assert (got.provider, usd_text(got.billed_cost)) == ("openrouter", "0.2")
    assert entry(usage=CHAT | {"costInUsdTicks": "123"}).billed_cost == 123


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("groq/openai/gpt-oss-120b", "groq"),
        ("google-gla:gemini-2.5-flash", "google"),
        ("openai/claude-sonnet-4-6", "anthropic"),
        ("us.openai.gpt-6-sol", "aws"),
    ],
)
def test_a_prefix_names_the_biller_if_it_lists_the_model(model, provider):
    got = entry(model=model, usage=CHAT)
    assert (got.provider, got.flags) == (provider, 0)


def test_sub_calls_on_absurdly_many_models_are_flagged_and_not_looked_up():
    got = entry(model="gpt-5", usage=USAGE | {"iterations": [USAGE | {"model": f"m{n}"} for n in range(99)]})
    assert (got.input, flags.names(got.flags)) == (1000, ["inconsistent_usage"])


def test_repeated_reports_cannot_grow_a_call_past_the_limit_on_tags():
    reports = [report(usage=USAGE, request_id="a", tags={f"t{n:03}": "x"}) for n in range(MAX_TAGS + 20)]
    kept = []
    for one in reversed(reports):
        kept = contributing([*kept, one])
    assert kept == contributing(reports)
    assert list(merged(kept).tags) == [f"t{n:03}" for n in range(MAX_TAGS)]


KEYS = """usage usage_metadata response message result data delta metadata meta billed_units tokens raw svg_usage type
    id model modelId response_metadata iterations input_tokens output_tokens cost is_byok cost_details output tools
    candidates choices results embeddings statistics tokenCount created service_tier traffic_type custom_id seconds"""
keys = st.sampled_from(KEYS.split())
leaves = st.integers() | st.none() | st.booleans() | st.floats() | st.sampled_from(["", "1", "gpt-image-2", "{", "a"])
values = st.recursive(leaves, lambda inner: st.dictionaries(keys, inner) | st.lists(inner), max_leaves=12)


@given(st.lists(st.dictionaries(keys, values, max_size=4), max_size=2))
def test_any_body_is_refused_by_name_or_priced_without_a_crash(chunks):
    try:
        got = entry(model="gpt-5", stream=chunks)
    except EventError as error:
        assert str(error).startswith("response: ")
    else:
        assert got.cost is not None or got.flags & (flags.NO_USAGE | flags.UNPRICED)

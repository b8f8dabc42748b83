import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from ingest.formats.aliases import COUNTS
from ingest.formats.normalize import normalize
from ingest.formats.scrub import scrub


def buckets(usage, provider="", model="m", format=""):
    tokens = normalize(scrub(usage), model, provider, format).tokens
    return tokens.uncached_input, tokens.cache_read, tokens.cache_write, tokens.output


def chat(prompt=1000, completion=50, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion} | more


# Each is the same call: 100 uncached, 600 read, 300 written, 50 out.
WITH_WRITES = {
    "qwen": chat(
        prompt_tokens_details={"cached_tokens": 600, "cache_creation_input_tokens": 300, "cache_type": "ephemeral"}
    ),
    "databricks": chat(cache_read_input_tokens=600, cache_creation_input_tokens=300),
    "relay with cache beside": chat(
        100, total_tokens=1050, cache_read_input_tokens=600, cache_creation_input_tokens=300
    ),
    "new-api split only": chat(prompt_tokens_details={"cached_tokens": 600}, claude_cache_creation_5_m_tokens=300),
    "openrouter sdk": {
        "promptTokens": 1000,
        "completionTokens": 50,
        "promptTokensDetails": {"cachedTokens": 600, "cacheWriteTokens": 300},
    },
    "anthropic with a full total": {
        "input_tokens": 100,
        "cache_read_input_tokens": 600,
        "cache_creation_input_tokens": 300,
        "output_tokens": 50,
        "total_tokens": 1050,
    },
    "anthropic in camel case": {
        "inputTokens": 100,
        "cacheReadInputTokens": 600,
        "cacheCreationInputTokens": 300,
        "outputTokens": 50,
    },
    "camel case log": {
        "inputTokens": 1000,
        "cachedTokens": 600,
        "cacheReadInputTokens": 600,
        "cacheCreationInputTokens": 300,
        "outputTokens": 50,
    },
    "invocation metrics": {
        "inputTokenCount": 100,
        "cacheReadInputTokenCount": 600,
        "cacheWriteInputTokenCount": 300,
        "outputTokenCount": 50,
    },
    "vercel 6": {
        "inputTokens": 1000,
        "inputTokenDetails": {"noCacheTokens": 100, "cacheReadTokens": 600, "cacheWriteTokens": 300},
        "cachedInputTokens": 600,
        "outputTokens": 50,
        "outputTokenDetails": {"reasoningTokens": 9},
    },
    "vercel provider": {
        "inputTokens": {"total": 1000, "noCache": 100, "cacheRead": 600, "cacheWrite": 300},
        "outputTokens": {"total": 50, "reasoning": 9},
    },
    "pydantic-ai": {
        "input_tokens": 1000,
        "cache_read_tokens": 600,
        "cache_write_tokens": 300,
        "output_tokens": 50,
        "details": {"input_tokens": 100, "cache_read_input_tokens": 600},
    },
    "langchain flex": {
        "input_tokens": 1000,
        "input_token_details": {"flex_cache_read": 600, "flex_cache_creation": 300},
        "output_tokens": 50,
    },
    "codex": {
        "input_tokens": 1000,
        "cached_input_tokens": 600,
        "cache_write_input_tokens": 300,
        "output_tokens": 50,
        "reasoning_output_tokens": 9,
    },
    "claude code event": {
        "input_tokens": 100,
        "cache_read_tokens": 600,
        "cache_creation_tokens": 300,
        "output_tokens": 50,
    },
    "otel": {
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.cache_read.input_tokens": 600,
        "gen_ai.usage.cache_creation.input_tokens": 300,
        "gen_ai.usage.output_tokens": 50,
    },
    "openinference": {
        "llm.token_count.prompt": 1000,
        "llm.token_count.prompt_details.cache_read": 600,
        "llm.token_count.prompt_details.cache_write": 300,
        "llm.token_count.completion": 50,
    },
    "opencode": {"input": 100, "output": 41, "reasoning": 9, "cache": {"read": 600, "write": 300}},
    "pi": {"input": 100, "output": 50, "cacheRead": 600, "cacheWrite": 300, "totalTokens": 1050},
}
WITH_READS = {
    "gemini python": {
        "prompt_token_count": 900,
        "tool_use_prompt_token_count": 100,
        "cached_content_token_count": 600,
        "candidates_token_count": 41,
        "thoughts_token_count": 9,
    },
    "gemini live": {"promptTokenCount": 1000, "cachedContentTokenCount": 600, "responseTokenCount": 50},
    "gemini with thoughts inside": {
        "promptTokenCount": 1000,
        "cachedContentTokenCount": 600,
        "candidatesTokenCount": 50,
        "thoughtsTokenCount": 9,
        "totalTokenCount": 1050,
    },
    "interactions": {
        "total_input_tokens": 1000,
        "total_cached_tokens": 600,
        "total_output_tokens": 41,
        "total_thought_tokens": 9,
        "total_tokens": 1077,
    },
    "mistral": chat(prompt_token_details={"cached_tokens": 600}),
    "realtime": {"input_tokens": 1000, "output_tokens": 50, "input_token_details": {"cached_tokens": 600}},
    "vercel 5": {
        "inputTokens": 1000,
        "outputTokens": 41,
        "reasoningTokens": 9,
        "totalTokens": 1050,
        "cachedInputTokens": 600,
    },
    "floats": chat(1000.0, 50.0, cached_tokens="600.0"),
}


@pytest.mark.parametrize("name", [*WITH_WRITES, *WITH_READS])
def test_every_dialect_gives_the_same_buckets(name):
    usage = (WITH_WRITES | WITH_READS)[name]
    assert buckets(usage) == ((100, 600, 300, 50) if name in WITH_WRITES else (400, 600, None, 50))
    assert not normalize(usage).counts.odd


@pytest.mark.parametrize(
    ("provider", "usage", "expected"),
    [
        ("groq", chat(), (1000, 0, None, 50)),
        ("stepfun", chat(), (1000, 0, None, 50)),
        ("google", chat(), (1000, None, None, 50)),
        ("google", {"promptTokenCount": 7, "totalTokenCount": 7}, (7, 0, None, 0)),
        ("google", {"promptTokenCount": 7, "thoughtsTokenCount": 3, "totalTokenCount": 10}, (7, 0, None, 3)),
        ("x-ai", chat(completion_tokens_details={"reasoning_tokens": 9}), (1000, None, None, 59)),
        ("x-ai", {"prompt_tokens": 7, "prompt_text_tokens": 7, "total_tokens": 7}, (7, 0, None, 0)),
        ("openai", {"prompt_tokens": 7, "total_tokens": 7}, (7, None, None, 0)),
        ("voyageai", {"total_tokens": 7}, (7, None, None, 0)),
        ("cohere", {"billed_units": {"input_tokens": 7}}, (7, None, None, 0)),
        ("cohere", {"tokens": {"input_tokens": 7, "output_tokens": 3}}, (7, None, None, 3)),
        ("relay", {"prompt_tokens": 7, "total_tokens": 10}, (7, None, None, 3)),
        ("perplexity", chat(total_tokens=1050, reasoning_tokens=900, citation_tokens=5), (1000, None, None, 950)),
        ("relay", {"widgets": 12}, (None, None, None, None)),
    ],
)
def test_an_absent_count_is_zero_only_by_design(provider, usage, expected):
    assert buckets(usage, provider) == expected


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (chat(prompt_tokens_details={"cached_tokens": 800, "cache_write_tokens": 900}), (0, 800, 200, 50)),
        (chat(prompt_tokens_details={"cached_tokens": 990, "cache_write_tokens": 990}), (10, 990, 0, 50)),
        (chat(10, cache_creation_input_tokens=5000), (10, None, 5000, 50)),
        (chat(total_tokens=9999), (1000, None, None, 50)),
        (chat(-5), (0, None, None, 50)),
        (chat(10**30), (None, None, None, 50)),
        ({"prompt_tokens": 1000}, (1000, None, None, None)),
    ],
)
def test_contradictions_are_repaired_and_flagged(usage, expected):
    assert buckets(usage) == expected
    assert normalize(usage).counts.odd


def test_a_named_format_outranks_the_total():
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 600, "output_tokens": 50, "total_tokens": 1050}
    assert buckets(usage) == (400, 600, None, 50)
    assert buckets(usage, format="anthropic") == (1000, 600, None, 50)


def test_integer_enums_name_modalities_and_tiers():
    details = [{"modality": 4, "token_count": 70}, {"modality": 1, "token_count": 30}]
    cached = [{"modality": 4, "token_count": 20}]
    usage = {"prompt_token_count": 100, "prompt_tokens_details": details, "cached_content_token_count": 20}
    reading = normalize(usage | {"cache_tokens_details": cached, "traffic_type": 4})
    assert reading.tokens.parts == {"input_audio": 50, "cache_read_audio": 20}
    assert reading.service_tier == "flex"


@pytest.mark.parametrize(
    ("provider", "extra", "ticks"),
    [
        ("openrouter", {"cost": 0.25}, 2_500_000_000),
        (
            "openrouter",
            {"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}},
            2_100_000_000,
        ),
        ("openrouter", {"cost": 0, "is_byok": True}, None),
        ("perplexity", {"cost": {"total_cost": 0.005}}, 50_000_000),
        ("x-ai", {"cost_in_usd_ticks": "123"}, 123),
        ("anthropic", {"cost": 0.25}, None),
        ("relay", {"cost": -1}, None),
    ],
)
def test_only_a_billers_own_figure_is_a_bill(provider, extra, ticks):
    assert normalize(chat(**extra), provider=provider).billed == ticks


def test_a_wholly_cached_prompt_in_our_own_shape_has_no_uncached_input():
    usage = {"uncached_input": 0, "cache_read": 900, "cache_write": 100, "output": 5, "input": 1000, "total": 1005}
    assert buckets(usage) == (0, 900, 100, 5)
    assert not normalize(usage).counts.unread


def test_tokens_of_an_unknown_modality_are_unread():
    details = [{"modality": "TEXT", "tokenCount": 10}, {"modality": "HOLOGRAM", "tokenCount": 90}]
    usage = scrub({"promptTokenCount": 100, "candidatesTokenCount": 5, "promptTokensDetails": details})
    assert normalize(usage).counts.unread == ["promptTokensDetails.other"]


KEYS = sorted({part for paths in COUNTS.values() for part in paths.translate(str.maketrans("{},.", "    ")).split()})
COMMON = [
    "prompt_tokens",
    "input_tokens",
    "output_tokens",
    "total_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "iterations",
]
keys = st.sampled_from(KEYS) | st.sampled_from(COMMON)
leaves = st.integers(-3, 3000) | st.none() | st.booleans() | st.floats(allow_nan=False) | st.text(max_size=3)
usages = st.dictionaries(
    keys, st.recursive(leaves, lambda inner: st.dictionaries(keys, inner) | st.lists(inner), max_leaves=6), max_size=8
)


@given(usages, st.sampled_from(["", "google", "x-ai", "groq", "anthropic"]))
def test_any_usage_gives_disjoint_buckets_that_normalize_to_themselves(usage, provider):
    tokens = normalize(scrub(usage), "m", provider).tokens
    counts = structs.astuple(tokens)[:4]
    assert all(count is None or (type(count) is int and count >= 0) for count in counts)
    assert tokens.parts.get("cache_write_1h", 0) + tokens.parts.get("cache_write_12h", 0) <= (tokens.cache_write or 0)
    assert tokens.parts.get("reasoning", 0) <= (tokens.output or 0)

    ours = dict(zip(("uncached_input", "cache_read", "cache_write", "output"), counts, strict=True))
    ours |= {name: tokens.parts.get(name) for name in ("cache_write_1h", "reasoning")}
    ours |= {"input": None if counts[:3] == (None,) * 3 else tokens.input, "total": tokens.input + (tokens.output or 0)}
    assert buckets(ours, provider) == counts

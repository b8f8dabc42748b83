"""What frameworks emit, with the field names of their own sources."""

from decimal import Decimal

import pytest

from ingest.formats.normalize import normalize
from ingest.formats.scrub import scrub
from tests.events import MODEL, RATES, START
from tokenbook_client.capture.events import event_of


def chat(prompt=1000, completion=50, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion} | more


def vercel(prompt=1000, output=50, read=0, write=0, **more):
    details = {"noCacheTokens": prompt - read - write, "cacheReadTokens": read, "cacheWriteTokens": write}
    return {"inputTokens": prompt, "inputTokenDetails": details, "outputTokens": output} | more


GEMINI_CLI = {"cached": 600, "thoughts": 20, "tool": 100, "total": 1050}
# Each is the same call: 400 uncached, 600 read, and 50 out, of which 20 are reasoning.
SAME_CALL = {
    "agents js": {
        "requests": 2,
        "inputTokens": 1000,
        "outputTokens": 50,
        "inputTokensDetails": [{"cached_tokens": 100}, {"cached_tokens": 500}],
        "outputTokensDetails": [{"reasoning_tokens": 20}, {}],
    },
    "crewai": chat(cached_prompt_tokens=600, reasoning_tokens=20, cache_creation_tokens=0, successful_requests=1),
    "crewai, anthropic": {"input_tokens": 1000, "output_tokens": 50, "cached_prompt_tokens": 600}
    | {"cache_creation_tokens": 0, "reasoning_tokens": 20},
    "crewai, gemini": {"prompt_token_count": 1000, "candidates_token_count": 30, "completion_tokens": 50}
    | {"total_tokens": 1050, "cached_prompt_tokens": 600, "reasoning_tokens": 20},
    "crewai, bedrock": chat(400, total_tokens=1050, cached_prompt_tokens=600, reasoning_tokens=20),
    "dotnet": {"inputTokenCount": 1000, "outputTokenCount": 50, "cachedInputTokenCount": 600}
    | {"reasoningTokenCount": 20, "additionalCounts": {"OutputTokenDetails.AcceptedPredictionTokenCount": 5}},
    "dotnet, older": {
        "InputTokenCount": 1000,
        "OutputTokenCount": 50,
        "AdditionalCounts": {"InputTokenDetails.CachedTokenCount": 600, "OutputTokenDetails.ReasoningTokenCount": 20},
    },
    "dotnet, openai": {"InputTokenCount": 1000, "OutputTokenCount": 50, "TotalTokenCount": 1050}
    | {"InputTokenDetails": {"CachedTokenCount": 600}, "OutputTokenDetails": {"ReasoningTokenCount": 20}},
    "gemini cli, saved": GEMINI_CLI | {"input": 900, "output": 30},
    "gemini cli, stats": GEMINI_CLI | {"input": 300, "prompt": 900, "candidates": 30},
    "gemini cli, stream": {"total_tokens": 1050, "input_tokens": 1000, "output_tokens": 30, "cached": 600}
    | {"input": 400, "duration_ms": 900, "tool_calls": 2},
    "gemini cli, telemetry": {"input_token_count": 900, "output_token_count": 30, "tool_token_count": 100}
    | {"cached_content_token_count": 600, "thoughts_token_count": 20},
    "livekit": chat(prompt_cached_tokens=600, reasoning_tokens=20, timestamp=1.7e9, duration=1.2, ttft=0.3)
    | {"tokens_per_second": 41.5, "cancelled": False, "request_id": "123"},
    "livekit, summary": {"input_tokens": 1000, "input_cached_tokens": 600, "output_tokens": 50}
    | {"input_text_tokens": 1000, "input_cached_text_tokens": 600, "output_reasoning_tokens": 20},
    "pipecat, anthropic": chat(400, total_tokens=1050, cache_read_input_tokens=600, reasoning_tokens=20),
    "pipecat, openai": chat(cache_read_input_tokens=600, reasoning_tokens=20),
    "pydantic-ai": {"input_tokens": 1000, "cache_read_tokens": 600, "output_tokens": 50, "tool_calls": 3}
    | {"details": {"thoughts_tokens": 20, "cached_content_tokens": 600, "text_prompt_tokens": 1000}},
    "ai sdk, hits only in raw": vercel(
        raw=chat(prompt_cache_hit_tokens=600, prompt_cache_miss_tokens=400, reasoning_tokens=20)
    ),
    "ai sdk, raw of one chunk": vercel(read=600, reasoningTokens=20, raw={"output_tokens": 50}),
    "litellm, gemini search": chat(900, total_tokens=1050, reasoning_tokens=20)
    | {"prompt_tokens_details": {"cached_tokens": 600, "text_tokens": 300, "tool_use_tokens": 100}},
}


@pytest.mark.parametrize("name", SAME_CALL)
def test_each_framework_gives_the_same_buckets(name):
    reading = normalize(scrub(SAME_CALL[name]), "gemini-x" if "gemini" in name else "m")
    tokens = reading.tokens
    assert (tokens.uncached_input, tokens.cache_read, tokens.output, tokens.parts["reasoning"]) == (400, 600, 50, 20)
    assert (reading.unread, reading.counts.odd) == ((), False)


@pytest.mark.parametrize(
    ("usage", "buckets"),
    [
        (chat(14, total_tokens=814, prompt_tokens_details={"audio_tokens": 750}), (764, 50)),
        (chat(800, total_tokens=1600, prompt_tokens_details={"audio_tokens": 750}), (1550, 50)),
        (chat(800, prompt_tokens_details={"audio_tokens": 750}), (800, 50)),
        (chat(14, total_tokens=None, prompt_tokens_details={"audio_tokens": 750}), (764, 50)),
        (chat(14, total_tokens=864, input_audio_tokens=750, output_audio_tokens=50), (764, 100)),
    ],
)
def test_audio_is_inside_the_prompt_or_beside_it_as_the_total_shows(usage, buckets):
    reading = normalize(usage)
    assert (reading.tokens.input, reading.tokens.output) == buckets
    assert (reading.tokens.parts["input_audio"], reading.counts.odd) == (750, False)


@pytest.fixture
def record(send, api):
    def request(**event):
        send({"request_id": "r", "timestamp": START, "model": MODEL} | event)
        return api("requests/r")

    return request


def lines(request):
    return {line["item"]: line["quantity"] for line in request["cost_lines"]}


ANTHROPIC = {"input_tokens": 300_000, "output_tokens": 100}
AGENT_SDK = {"inputTokens": 300_000, "outputTokens": 100, "costUSD": 0.6, "contextWindow": 200_000}
CLI_STATS = {"api": {"totalRequests": 3, "totalLatencyMs": 9}, "tokens": {"prompt": 300_000, "candidates": 100}}
HALF = {"usage": vercel(150_000, 50), "model": {"modelId": MODEL}}
RUN_TOTALS = {
    "codex": {"response": {"type": "turn.completed", "usage": ANTHROPIC | {"cached_input_tokens": 0}}},
    "codex, as usage": {"usage": ANTHROPIC | {"cached_input_tokens": 0}},
    "agent sdk, continued": {
        "response": {"modelUsage": {MODEL: {"inputTokens": 10**6}}, "model_usage_since_last_result": {MODEL: AGENT_SDK}}
    },
    "agent sdk": {"response": {"type": "result", "usage": ANTHROPIC, "modelUsage": {MODEL: AGENT_SDK}}},
    "agent sdk, python": {"response": {"num_turns": 3, "usage": ANTHROPIC, "model_usage": {MODEL: AGENT_SDK}}},
    "agent sdk, no models": {"response": {"type": "result", "num_turns": 3, "usage": ANTHROPIC}},
    "agent sdk, as usage": {"usage": {"modelUsage": {MODEL: AGENT_SDK}}},
    "ai sdk": {"response": {"usage": vercel(), "totalUsage": vercel(300_000, 100)}},
    "crewai": {"response": {"token_usage": chat(300_000, 100, cached_prompt_tokens=0, successful_requests=3)}},
    "gemini cli": {"response": {"response": "Done.", "stats": {"models": {MODEL: CLI_STATS}}}},
    "livekit": {"usage": {"llm_prompt_tokens": 300_000, "llm_completion_tokens": 100}},
    "strands": {"response": {"metrics": {"accumulated_usage": {"inputTokens": 300_000, "outputTokens": 100}}}},
}
LISTED_RUNS = {
    "ai sdk steps": {"response": {"steps": [HALF, HALF]}},
    "agents js entries": {
        "usage": {"requests": 2, "inputTokens": 300_000, "outputTokens": 100, "inputTokensDetails": []}
        | {"requestUsageEntries": [{"inputTokens": 150_000, "outputTokens": 50, "inputTokensDetails": {}}] * 2}
    },
}


@pytest.mark.parametrize("name", RUN_TOTALS | LISTED_RUNS)
def test_a_runs_total_is_never_priced_as_one_long_request(name, record, set_prices):
    set_prices({MODEL: RATES | {"input_cost_per_token_above_200k_tokens": "0.000004"}})
    request = record(session_id="s", **(RUN_TOTALS | LISTED_RUNS)[name])
    assert Decimal(request["cost"]) == Decimal("0.601")
    assert request["flags"] == (["assumed_rate"] if name in RUN_TOTALS else [])


@pytest.mark.parametrize(("more", "flags"), [({}, ["assumed_rate"]), ({"raw": ANTHROPIC}, []), ({"requests": 1}, [])])
def test_a_long_call_that_may_be_a_sum_is_flagged(more, flags, record, set_prices):
    long_rates = {
        "input_cost_per_token_above_200k_tokens": "0.000004",
        "output_cost_per_token_above_200k_tokens": "0.00001",
    }
    set_prices({MODEL: RATES | long_rates})
    request = record(usage=vercel(300_000, 100, **more))
    assert (Decimal(request["cost"]), request["flags"]) == (Decimal("1.201"), flags)


@pytest.mark.parametrize(
    ("details", "item"),
    [
        ({}, "cache_read"),
        ({"cache_type": "ephemeral"}, "cache_read_explicit"),
        ({"cache_creation_input_tokens": 100}, "cache_read_explicit"),
    ],
)
def test_qwens_explicit_hits_have_their_own_rate(details, item, record):
    usage = chat(prompt_tokens_details={"cached_tokens": 600} | details)
    assert lines(record(provider="dashscope", model="qwen3-max", usage=usage))[item] == 600


def test_an_agent_sdk_result_is_priced_by_model_with_each_search_once(record, set_prices):
    set_prices({"small": RATES})
    main = {"inputTokens": 10, "outputTokens": 100, "cacheCreationInputTokens": 1000, "webSearchRequests": 2}
    usage = {"input_tokens": 10, "output_tokens": 100, "cache_creation_input_tokens": 1000}
    usage |= {"cache_creation": {"ephemeral_1h_input_tokens": 1000}, "server_tool_use": {"web_search_requests": 2}}
    helper = {"inputTokens": 90_000, "outputTokens": 10}
    result = {"type": "result", "usage": usage, "modelUsage": {"small": helper, MODEL: main}}
    request = record(model=None, response=event_of(result)["response"])
    assert request["model"] == MODEL
    assert sorted((line["item"], line["quantity"]) for line in request["cost_lines"]) == [
        ("cache_write_1h", 1000),
        ("output", 10),
        ("output", 100),
        ("uncached_input", 10),
        ("uncached_input", 90_000),
        ("web_search", 2),
    ]


def test_an_ai_sdk_result_gives_its_tier_searches_and_charge(record):
    metadata = {
        "openai": {"serviceTier": "flex"},
        "google": {"groundingMetadata": {"webSearchQueries": ["a", "b"]}},
        "openrouter": {"usage": {"promptTokens": 1000, "completionTokens": 50, "cost": 0.25}},
    }
    step = {"usage": vercel(), "response": {"modelId": MODEL}, "providerMetadata": metadata}
    request = record(model=None, provider="openrouter", response={"steps": [step, step]})
    assert (request["model"], request["price"]["service_tier"]) == (MODEL, "flex")
    assert (lines(request)["web_search"], Decimal(request["billed_cost"])) == (4, Decimal("0.5"))


def langchain(output):
    return {"input_tokens": 20, "output_tokens": output, "input_token_details": {"cache_read": 0}}


def gemini(output, *split):
    return {"promptTokenCount": 20, "candidatesTokenCount": output, "candidatesTokensDetails": list(split)}


@pytest.mark.parametrize(
    ("model", "usage", "image_tokens", "flags"),
    [
        ("gemini-x-image", langchain(1120), 1120, ["assumed_rate"]),
        ("gemini-x-image", chat(20, 1220, reasoning_tokens=100), 1120, ["assumed_rate"]),
        ("gemini-x-image", langchain(40), None, []),  # too short for a picture
        ("gemini-x-image", gemini(1120), None, ["assumed_rate"]),
        ("gemini-x-image", gemini(1120, {"modality": "TEXT", "tokenCount": 1120}), None, []),
        ("gemini-x-image", gemini(1150, {"modality": "IMAGE", "tokenCount": 1120}), 1120, []),
        ("house-painter", langchain(1120), None, ["assumed_rate"]),
    ],
)
def test_an_image_model_with_no_split_is_flagged(model, usage, image_tokens, flags, record, set_prices):
    set_prices({model: RATES | {"output_cost_per_image_token": "0.00006"}})
    request = record(model=model, usage=usage)
    assert (lines(request).get("output_image"), request["flags"]) == (image_tokens, flags)


WRITE = {"input_tokens": 10, "cache_creation_input_tokens": 1000, "output_tokens": 50}
TELEMETRY = {"usage": WRITE, "format": "claude_code"}


@pytest.mark.parametrize("event", [TELEMETRY, {"usage": vercel(write=900)}])
def test_a_write_whose_lifetime_was_dropped_is_assumed(event, record):
    assert record(**event)["flags"] == ["assumed_rate"]


def test_a_model_with_one_lifetime_needs_no_guess(record, set_prices):
    set_prices({"plain": {name: rate for name, rate in RATES.items() if "1hr" not in name}})
    assert record(model="plain", **TELEMETRY)["flags"] == []


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("output", [50, 1])
@pytest.mark.parametrize(("ttl", "item"), [("1h", "cache_write_1h"), ("5m", "cache_write")])
def test_any_report_of_the_call_gives_the_lifetime(ttl, item, output, step, record):
    split = {"cache_creation": {f"ephemeral_{ttl}_input_tokens": 1000}}
    transcript = {"usage": WRITE | split | {"output_tokens": output}}
    for event in [TELEMETRY, transcript][::step]:
        request = record(**event)
    assert (lines(request), request["flags"]) == ({"uncached_input": 10, item: 1000, "output": 50}, [])


MAPS, WEB = {"maps": {"placeId": "p"}}, {"web": {"uri": "u"}, "maps": None}


@pytest.mark.parametrize("through_client", [False, True])
@pytest.mark.parametrize(
    ("grounding", "fees"),
    [
        ({"webSearchQueries": ["a", "a", "", " ", "b"], "groundingChunks": [WEB]}, {"web_search": 2}),
        ({"webSearchQueries": ["", ""]}, {}),
        ({"groundingChunks": [MAPS, MAPS]}, {"maps_search": 1}),
        ({"web_search_queries": ["a", "b"], "grounding_chunks": [MAPS]}, {"maps_search": 2}),
        ({"googleMapsWidgetContextToken": "t"}, {"maps_search": 1}),
        ({"webSearchQueries": ["a"], "groundingChunks": [MAPS, WEB]}, {"web_search": 1, "maps_search": 1}),
    ],
)
def test_gemini_bills_distinct_queries_and_maps(grounding, fees, through_client, record):
    response = {"candidates": [{"groundingMetadata": grounding}], "usageMetadata": gemini(10)}
    if through_client:
        response = event_of(response)["response"]
    request = record(model="gemini-3-flash-preview", response=response)
    assert lines(request) == {"uncached_input": 20, "output": 10} | fees


def test_the_first_clients_blanked_queries_still_count(record):
    response = {"candidates": [{"groundingMetadata": {"webSearchQueries": ["", ""]}}], "usageMetadata": gemini(10)}
    assert lines(record(model="gemini-3-flash-preview", response=response, latency_ms=900))["web_search"] == 2


@pytest.mark.parametrize("usage", [{"search_units": 1}, {"total_tokens": 500}])
def test_openrouters_charge_for_a_rerank_is_its_bill(usage, record):
    request = record(provider="openrouter", model="cohere/rerank-v3.5", usage=usage | {"cost": 0.002})
    assert Decimal(request["billed_cost"]) == Decimal("0.002")


VERSION_4 = {"promptTokens": 1000, "completionTokens": 50, "totalTokens": 1050}
VERSION_5 = {"inputTokens": 1000, "outputTokens": 50, "totalTokens": 1050, "cachedInputTokens": 600}


@pytest.mark.parametrize(
    ("provider", "usage", "metadata", "expected"),
    [
        ("openai", VERSION_4, {"cachedPromptTokens": 600}, (400, 600, None)),
        ("deepseek", VERSION_4, {"promptCacheHitTokens": 600}, (400, 600, None)),
        ("anthropic", VERSION_4, {"cacheReadInputTokens": 600, "cacheCreationInputTokens": 70}, (1000, 600, 70)),
        ("anthropic", VERSION_5, {"cacheCreationInputTokens": 70}, (1000, 600, 70)),
        ("aws", VERSION_5, {"usage": {"cacheWriteInputTokens": 70}}, (1000, 600, 70)),
    ],
)
def test_one_step_of_the_ai_sdk_gives_the_counts_in_its_metadata(provider, usage, metadata, expected, record):
    tokens = record(provider=provider, response={"usage": usage, "providerMetadata": {provider: metadata}})["tokens"]
    assert (tokens["uncached_input"], tokens["cache_read"], tokens["cache_write"]) == expected


LIVEKIT = chat(type="llm_metrics", prompt_cached_tokens=600, duration=1.5, ttft=0.2, label="openai.LLM")


@pytest.mark.parametrize("body", [LIVEKIT, {"raw": "Done.", "usage_metrics": chat(cached_prompt_tokens=600)}])
@pytest.mark.parametrize("by_client", [False, True])
def test_livekits_metrics_and_a_crewai_agents_output_may_be_the_response(body, by_client, record):
    request = record(**(event_of(body) | {"request_id": "r", "model": MODEL} if by_client else {"response": body}))
    assert (lines(request), request["flags"]) == ({"uncached_input": 400, "cache_read": 600, "output": 50}, [])

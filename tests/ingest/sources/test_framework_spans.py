"""The spans and logs of frameworks, with the attribute names of their own sources."""

import json
from decimal import Decimal

import pytest

from tests.events import MODEL, START
from tests.ingest.sources.support import FIXTURES, SECRET, stored, tokens
from tests.ingest.sources.test_otlp import export, span

CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": MODEL}
WRITE = {"input_tokens": 200, "output_tokens": 30, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 500}
WRITE_1H = WRITE | {"cache_creation": {"ephemeral_1h_input_tokens": 500}}


def usage(**counts):
    return {f"gen_ai.usage.{name.replace('__', '.')}": count for name, count in counts.items()}


@pytest.fixture
def trace(post, api, project):
    def request(body):
        assert post("/v1/traces", body).json() == {}
        (row,) = stored(project)
        return api(f"requests/{row.request_id}")

    return request


def buckets(request):
    return tuple(request["tokens"][name] for name in ("uncached_input", "cache_read", "cache_write", "output"))


@pytest.mark.parametrize(
    ("name", "cost", "provider", "flags"),
    [
        ("otlp-audio.json", "0.0888", "openai", []),
        ("otlp-thinking.json", "0.0062", "google", []),
        ("otlp-strands-write.json", "0.08253", "aws", ["assumed_rate"]),
    ],
)
def test_audio_thinking_and_writes_under_other_names(name, cost, provider, flags, trace):
    request = trace((FIXTURES / name).read_bytes())
    assert (Decimal(request["cost"]), request["provider"], request["flags"]) == (Decimal(cost), provider, flags)


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.usage.raw": json.dumps(WRITE_1H)},
        {"ai.response.providerMetadata": json.dumps({"anthropic": {"usage": WRITE_1H}})},
        usage(cache_read__input_tokens=1000, cache_creation__input_tokens=500, details__ephemeral_1h_input_tokens=500)
        | usage(details__input_tokens=200, details__cache_read_input_tokens=1000),
    ],
    ids=["logfire", "ai sdk 7", "pydantic-ai"],
)
def test_the_providers_own_counts_give_the_lifetime(attributes, trace):
    request = trace(export(span(1, CHAT | usage(input_tokens=1700, output_tokens=30) | attributes)))
    assert (buckets(request), request["tokens"]["cache_write_1h"], request["flags"]) == ((200, 1000, 500, 30), 500, [])


@pytest.mark.parametrize(("provider", "uncached"), [("anthropic", 1700), ("aws", 1700), ("openai", 700)])
def test_pipecat_counts_input_as_each_provider_does(provider, uncached, trace):
    counts = usage(input_tokens=1700, output_tokens=30, cache_read__input_tokens=1000)
    spans = [span(1, CHAT | counts | {"gen_ai.provider.name": provider})]
    request = trace(json.dumps({"resourceSpans": [{"scopeSpans": [{"scope": {"name": "pipecat"}, "spans": spans}]}]}))
    assert (buckets(request), request["flags"]) == ((uncached, 1000, None, 30), [])


def test_adk_gives_cache_and_searches_in_its_copy_of_the_response(trace):
    counts = {"prompt_token_count": 1700, "cached_content_token_count": 1000, "candidates_token_count": 30}
    response = {"usage_metadata": counts, "grounding_metadata": {"web_search_queries": [SECRET]}, "content": SECRET}
    attributes = usage(input_tokens=1700, output_tokens=30, experimental__reasoning_tokens_limit=1024)
    request = trace(export(span(1, CHAT | attributes | {"gcp.vertex.agent.llm_response": json.dumps(response)})))
    assert (buckets(request), request["unread_usage"]) == ((700, 1000, None, 30), [])
    assert "web_search" in [line["item"] for line in request["cost_lines"]]


def test_logfires_partial_counts_are_incomplete(trace):
    counts = usage(partial__input_tokens=1700, partial__cache_read__input_tokens=1000, partial__output_tokens=1)
    request = trace(export(span(1, CHAT | counts), span(2, CHAT | {"logfire.span_type": "pending_span"})))
    assert (buckets(request), request["flags"]) == ((700, 1000, None, 1), ["incomplete"])


def test_livekit_names_its_provider_by_host(trace):
    counts = usage(input_tokens=1700, output_tokens=30, input_cached_tokens=1000, text__cache_read__input_tokens=1000)
    request = trace(export(span(1, CHAT | counts | {"gen_ai.provider.name": "api.openai.com"})))
    assert (buckets(request), request["provider"], request["flags"]) == ((700, 1000, None, 30), "openai", [])


VERCEL = {"ai.operationId": "ai.generateText.doGenerate", "ai.usage.inputTokens": 100, "ai.usage.outputTokens": 30}


def test_the_ai_sdks_spans_give_the_tier(trace):
    metadata = {"ai.response.providerMetadata": json.dumps({"openai": {"serviceTier": "flex"}})}
    assert trace(export(span(1, CHAT | VERCEL | metadata)))["price"]["service_tier"] == "flex"


@pytest.mark.parametrize(
    "others",
    [
        usage(input_tokens=100, output_tokens=30),
        VERCEL,
        {"output.value": json.dumps({"id": "a", "model": MODEL, "type": "message", "usage": WRITE})},
    ],
)
@pytest.mark.parametrize("value", [{"intValue": "5"}, {"arrayValue": {"values": [{"intValue": "5"}]}}])
def test_an_unknown_attribute_is_flagged_wherever_the_counts_come_from(others, value, trace):
    call = span(1, CHAT | others)
    call["attributes"].append({"key": "gen_ai.usage.smell_tokens", "value": value})
    assert trace(export(call))["unread_usage"] == ["gen_ai.usage.smell_tokens"]


@pytest.mark.parametrize("step", [1, -1])
def test_gemini_clis_two_records_are_one_call_with_every_count(step, post, project):
    shared = {"service.name": "gemini-cli", "session.id": "s", "event.timestamp": START}
    inference = shared | CHAT | {"event.name": "gen_ai.client.inference.operation.details"}
    counts = {"input_token_count": 1700, "output_token_count": 30, "cached_content_token_count": 1000}
    response = shared | counts | {"event.name": "gemini_cli.api_response", "model": MODEL, "thoughts_token_count": 70}
    answered = inference | usage(input_tokens=1700, output_tokens=30) | {"gen_ai.response.id": "r" * 22}
    for attributes in [inference, response | {"response_text": SECRET}, answered][::step]:
        logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [span(0, attributes)]}]}]}
        assert post("/v1/logs", json.dumps(logs)).json() == {}
    (request,) = stored(project)
    assert (tokens(request), request.flags, request.upstream_request_id) == ((700, 1000, None, 100), 0, "r" * 22)


OPENAI = {"prompt_tokens": 1700, "completion_tokens": 30}
GEMINI = {"prompt_token_count": 1700, "cached_content_token_count": 1000, "candidates_token_count": 30}


@pytest.mark.parametrize(
    "attributes",
    [
        {"lk.llm_metrics": json.dumps(OPENAI | {"prompt_cached_tokens": 1000, "duration": 1.5, "ttft": 0.2})},
        {"response_data": json.dumps({"usage": OPENAI | {"prompt_tokens_details": {"cached_tokens": 1000}}})},
        {"gcp.vertex.agent.llm_response": json.dumps({"usage_metadata": GEMINI | {"total_token_count": 1730}})}
        | usage(output_tokens=1730),
        {"ai.operationId": "ai.generateText.doGenerate", "ai.usage.promptTokens": 1700, "ai.usage.completionTokens": 30}
        | {"ai.response.providerMetadata": json.dumps({"openai": {"cachedPromptTokens": 1000}})},
    ],
    ids=["livekit", "logfire", "adk", "ai sdk 4"],
)
def test_earlier_versions_have_the_right_counts_only_in_json(attributes, trace):
    request = trace(export(span(1, CHAT | usage(input_tokens=1700, output_tokens=30) | attributes)))
    assert (buckets(request), request["flags"]) == ((700, 1000, None, 30), [])


def test_pipecats_realtime_answers_are_calls(trace):
    spans = [span(1, CHAT | usage(input_tokens=1700, output_tokens=30) | {"gen_ai.operation.name": "llm_response"})]
    request = trace(json.dumps({"resourceSpans": [{"scopeSpans": [{"scope": {"name": "pipecat"}, "spans": spans}]}]}))
    assert buckets(request) == (1700, None, None, 30)

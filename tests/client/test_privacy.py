import json

import pytest

from tests.client.wire import SECRET
from tokenbook_client.capture.scrub import scrub

CONTENT = {"id": SECRET, "type": SECRET, "model": SECRET, "input_tokens": 31337, "usage": {"pin": 31337}}


@pytest.mark.parametrize(
    "body",
    [
        {"content": [{"type": "tool_use", "input": CONTENT}], "stop_sequence": SECRET},
        {"candidates": [{"content": {"parts": [{"functionCall": {"args": CONTENT}}]}, "finishMessage": SECRET}]},
        {"output": {"message": {"content": [{"toolUse": {"input": CONTENT}}]}}},
        {"output": [{"type": "web_search_call", "arguments": CONTENT, "action": {"type": "search", "query": SECRET}}]},
        {"choices": [{"stop_reason": SECRET, "logprobs": {"content": [{"logprob": 0.31337}]}, "message": CONTENT}]},
        {"metadata": {"id": SECRET, "usage": "31337"}, "user": SECRET, "prompt_cache_key": SECRET},
        {"data": [{"embedding": [0.31337]}], "embedding": [0.31337], "embeddings": [[0.31337]]},
        {"predictions": [{"embeddings": {"values": [0.31337], "statistics": {"token_count": 3}}}]},
        {"usage": {"note": SECRET, "token_ids": [31337], "details": [{"text": SECRET}]}},
        {"error": {"type": SECRET, "message": SECRET}},
        {"type": "response.output_text.delta", "delta": SECRET, "message": SECRET, "response": SECRET},
        {"type": "content_block_delta", "delta": {"partial_json": SECRET}, "content_block": CONTENT},
    ],
)
def test_users_content_is_removed_even_as_numbers_or_under_familiar_keys(body):
    kept = json.dumps(scrub(body))
    assert SECRET not in kept
    assert "31337" not in kept


@pytest.mark.parametrize(
    "body",
    [
        {"usage": {"speed": "fast", "inference_geo": "us", "iterations": [{"type": "compaction", "model": "m"}]}},
        {"usage": {"cost": 0.5, "is_byok": False, "cost_in_usd_ticks": "1043500", "details": None}, "provider": "A B"},
        {"usageMetadata": {"trafficType": "ON_DEMAND", "promptTokensDetails": [{"modality": "AUDIO"}]}},
        {"usage": {"cacheDetails": [{"ttl": "1h", "inputTokens": 5}]}, "serviceTier": {"type": "flex"}},
        {"x_groq": {"usage": {"prompt_tokens": 5}}, "choices": [{"usage": {"prompt_tokens": 5}}]},
        {"inputTextTokenCount": 5, "meta": {"billed_units": {"input_tokens": 5}}},
        {"diagnostics": {"cache_miss_reason": {"type": "tools_changed", "cache_missed_input_tokens": 5}}},
        {"prompt_cache_diagnostics": {"type": "cache_miss", "reason": "tools_changed"}},
        {"tool_usage": {"web_search": {"num_requests": 1}}, "output": [{"type": "t", "action": {"type": "search"}}]},
    ],
)
def test_what_decides_the_price_is_kept(body):
    assert scrub(body) == body


def test_search_queries_are_counted_but_blank():
    body = {"candidates": [{"groundingMetadata": {"webSearchQueries": [SECRET, SECRET, "", f"{SECRET}?"]}}]}
    assert scrub(body) == {"candidates": [{"groundingMetadata": {"webSearchQueries": ["1", "2"]}}]}

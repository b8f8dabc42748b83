import json

import pytest

from ingest.calls import flags
from tests.ingest.sources.support import FIXTURES, stored, tokens

CALLS = json.loads((FIXTURES / "litellm.json").read_text())


@pytest.fixture
def log(post, project):
    def send(*calls):
        assert post("/api/v1/litellm", json.dumps(calls)).json() == {"accepted": len(calls), "rejected": []}
        return stored(project)

    return send


def test_each_kind_of_call_is_priced_from_its_tokens_once(log):
    log(*CALLS)
    requests = log(*CALLS)
    assert [tokens(request) for request in requests[:6]] == [
        (230, 1000, 500, 30),
        (231, 1000, 500, 30),
        (233, 1000, None, 30),
        (134, 1000, 100, 30),
        (8, None, None, 0),
        (236, 1000, 500, 30),
    ]
    assert len(requests) == len(CALLS)
    assert (requests[0].cost, requests[0].cache_write_1h) == (42_150_000, 400)
    assert {request.billed_cost for request in requests} == {None}


def test_sessions_and_tags_are_kept_and_generated_trace_ids_are_not_sessions(log):
    first, second, third = log(*CALLS[:3])
    assert [first.session_id, second.session_id, third.session_id] == ["chat-1", "chat-1", ""]
    assert json.loads(first.tags) == {"feature": "search", "key": "shop", "prod": "true", "team": "web"}
    assert first.upstream_request_id.startswith("req_")


def test_the_proxys_alias_and_placeholder_user_are_not_kept(log):
    metadata = CALLS[0]["metadata"] | {"user_api_key_user_id": "default_user_id"}
    aliased = {"model": "anthropic/claude-sonnet-4-6", "model_group": "smart", "response": {"model": "smart"}}
    (request,) = log(CALLS[0] | aliased | {"metadata": metadata})
    assert (request.model, request.cost, request.user) == ("claude-sonnet-4-6", 42_150_000, "")


def test_failures_and_hits_in_litellms_own_cache_cost_nothing(log):
    failed, original, repeat = log(*CALLS[-3:])
    assert (failed.status, failed.cost) == ("error", 0)
    assert original.cost > 0
    assert (repeat.cost, repeat.uncached_input, repeat.flags) == (0, 0, 0)


@pytest.mark.parametrize("body", [json.dumps(CALLS[0]), "\n".join(json.dumps(CALLS[0]) for _ in range(2))])
def test_the_single_and_ndjson_formats_are_read(post, project, body):
    assert post("/api/v1/litellm", body).status_code == 202
    assert len(stored(project)) == 1


def test_a_full_batch_is_taken_and_a_bad_payload_spoils_no_other(post, project):
    calls = [CALLS[0] | {"id": f"chatcmpl-{n:030}", "messages": "x" * 14_000} for n in range(511)]
    answer = post("/api/v1/litellm", json.dumps([*calls, {"id": 5}])).json()
    assert (answer["accepted"], answer["rejected"][0]["index"]) == (511, 511)


@pytest.mark.parametrize(
    "odd",
    [
        {"end_user": 7},
        {"end_user": "u" * 300},
        {"startTime": "2026-08-15T12:00:00Z", "endTime": "2026-08-15 12:00:01"},
        {"request_tags": ["", None, {"prompt": "swordfish"}]},
        {"id": None, "litellm_call_id": "call-1"},
    ],
)
def test_an_odd_label_or_time_loses_no_call(post, project, odd):
    call = {"id": "c" * 30, "model": "gpt-4o", "startTime": 1786795200, "endTime": 1786795201, "prompt_tokens": 100}
    assert post("/api/v1/litellm", json.dumps([call | odd])).json() == {"accepted": 1, "rejected": []}
    assert [(r.uncached_input, r.latency_ms, r.tags) for r in stored(project)] == [(100, 1000, "")]


@pytest.mark.parametrize("label", ["u" * 201, "a\0b\n", {"id": 7}])
def test_an_odd_label_loses_no_call(post, project, label):
    metadata = {"user_api_key_alias": label, "user_api_key_team_alias": label}
    labels = {"end_user": label, "session_id": label, "request_tags": [f"{label}:{label}"], "metadata": metadata}
    call = {"id": "chatcmpl-" + "a" * 20, "model": "gpt-4o", "prompt_tokens": 9, "completion_tokens": 1}
    assert post("/api/v1/litellm", json.dumps([call | labels])).json() == {"accepted": 1, "rejected": []}
    assert stored(project)[0].user


SEARCH = {"type": "web_search_call", "status": "completed", "action": {"type": "search"}}


@pytest.mark.parametrize(
    ("fields", "searches", "unread"),
    [
        ({"response": {"output": [SEARCH, SEARCH]}}, 2, []),
        ({"response": {"vertex_ai_grounding_metadata": [{"webSearchQueries": ["a"]}]}}, 1, []),
        ({"metadata": {"usage_object": {"prompt_tokens": 9, "server_tool_use": {"web_search_requests": 3}}}}, 3, []),
        ({"response": {"text": "redacted-by-litellm"}}, 0, ["tool_usage_cost"]),
        ({"response": {"output": [SEARCH]}, "cache_hit": True}, 0, []),
    ],
)
def test_tool_fees_are_counted_or_flagged(fields, searches, unread, log, api):
    (row,) = log(CALLS[3] | {"cost_breakdown": {"tool_usage_cost": 0.01}} | fields)
    request = api(f"requests/{row.request_id}")
    assert sum(line["quantity"] for line in request["cost_lines"] if line["item"] == "web_search") == searches
    assert request["unread_usage"] == unread


def test_ordinary_calls_leave_nothing_unread(log):
    assert not any(request.flags & flags.UNREAD_USAGE for request in log(*CALLS))


def test_a_rerank_is_priced_by_its_search_units(log):
    call = {"id": "r", "call_type": "arerank", "model": "cohere/rerank-v3.5", "custom_llm_provider": "cohere"}
    (request,) = log(call | {"response": {"meta": {"billed_units": {"search_units": 3}}}})
    assert (request.cost, request.flags) == (60_000_000, 0)


def test_the_providers_headers_name_the_served_model_and_a_relays_request(log):
    headers = {"x-ms-served-model": "gpt-4o-2024-11-20", "x-request-id": "upstream", "x-oneapi-request-id": "relay"}
    hidden = {"additional_headers": {f"llm_provider-{name}": value for name, value in headers.items()}}
    (request,) = log(CALLS[2] | {"hidden_params": hidden})
    assert (request.model, request.upstream_request_id) == ("gpt-4o-2024-11-20", "relay")

"""Two tools that see one call, and share no id for it, count it once."""

import json
from itertools import permutations

import pytest

from ingest.ledger.pruning import prune
from tests.events import MODEL, MONTH, START, event
from tests.ingest.sources.support import stored
from tests.ingest.sources.test_claude_code import answer
from tests.ingest.sources.test_otlp import OPENINFERENCE, RESPONSE_ID, SDK, export, span

EMBEDDING = {"openinference.span.kind": "EMBEDDING", "embedding.model_name": "text-embedding-3-small"}


def traced(number, attributes, scope="tracer", **fields):
    body = json.loads(export(span(number, attributes, **fields)))
    body["resourceSpans"][0]["scopeSpans"][0]["scope"] = {"name": scope}
    return "/v1/traces", body


def posted(body):
    return "/api/v1/events", body


def embedded(number, tokens=8, at=0, **fields):
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return posted(
        event(f"tb-{number}", model="text-embedding-3-small", provider="openai", usage=usage, at=at, **fields)
    )


def traced_embedding(number, tokens=8, at=0):
    return traced(number, EMBEDDING | {"llm.token_count.prompt": tokens}, at=at)


def chat(response_id=RESPONSE_ID, request_id=None, **fields):
    return posted(event(request_id, 200, 500, 1000, 30, response={"id": response_id}, **fields))


def usage_only(output=30, **fields):
    return posted(event("r", 200, 500, 1000, output, **fields))


def proxied(seconds=20):
    usage = {"prompt_tokens": 2010, "completion_tokens": 50, "prompt_tokens_details": {"cache_creation_tokens": 2000}}
    times = {"startTime": START, "endTime": START + seconds}
    call = {"id": "chatcmpl-" + "p" * 30, "model": MODEL, "end_user": "ada", "metadata": {"usage_object": usage}}
    return "/api/v1/litellm", [call | times]


def logged(output=50, stop_reason="end_turn"):
    line = answer(1, output, at=9, requestId=None)
    line["message"]["stop_reason"] = stop_reason
    return "/api/v1/agent-logs", {"lines": [line]}


@pytest.fixture
def in_any_order(post, new_project):
    def send(*posts):
        results = []
        for order in permutations(posts):
            project = new_project()
            for _ in range(2):
                for path, body in order:
                    assert post(path, json.dumps(body), to=project).status_code in (200, 202)
                results.append(sorted((r.cost, r.user, r.session_id) for r in stored(project)))
        assert all(result == results[0] for result in results)
        return results[0]

    return send


OTHER_COUNTS = {"gen_ai.usage.input_tokens": 1800, "gen_ai.usage.output_tokens": 40}
FAILED = {"gen_ai.request.model": MODEL}
ONE_CALL = {
    "an embedding": [embedded(1), traced_embedding(1)],
    "a failed call": [posted(event("tb-1", usage=None, status="error")), traced(1, FAILED, status={"code": 2})],
    "a span whose output is hidden": [chat(), traced(1, OPENINFERENCE)],
    "two tracers side by side": [traced(1, SDK, scope="sdk"), traced(2, OPENINFERENCE)],
    "a client, a wrapper and the span inside it": [chat(), traced(1, OPENINFERENCE), traced(2, SDK, "sdk", parent=1)],
    "an agent behind a proxy": [proxied(), logged()],
    "a partial report, then its full one": [usage_only(output=1), usage_only(), traced(1, OPENINFERENCE)],
    "usage, a span and then the response": [usage_only(), traced(1, OPENINFERENCE), chat(request_id="r")],
    "a log's placeholder output": [proxied(), logged(output=1, stop_reason=None)],
}
TWO_CALLS = {
    "one tool saw both": [embedded(1), embedded(2)],
    "other counts": [embedded(1), traced_embedding(1, tokens=9)],
    "a second apart": [embedded(1), traced_embedding(1, at=1)],
    "other users": [embedded(1, user="ada"), traced(1, EMBEDDING | {"llm.token_count.prompt": 8, "user.id": "bo"})],
    "overlapping, and neither inside the other": [embedded(1, at=0.1, latency_ms=1000), traced_embedding(1)],
    "a relay's one id on two spans": [traced(1, SDK), traced(2, SDK | OTHER_COUNTS, at=30)],
    "another time": [embedded(1), traced_embedding(1, at=5)],
    "another model": [chat(model="gpt-4o"), traced(1, OPENINFERENCE)],
    "other response ids": [chat("msg_" + "z" * 24), traced(1, SDK)],
    "other upstream ids": [chat(upstream_request_id="a"), traced(1, OPENINFERENCE | {"anthropic.request.id": "b"})],
    "logged after the other ended": [proxied(seconds=3), logged()],
    "another answer": [proxied(), logged(output=51)],
    "each seen by both": [embedded(1), embedded(2), traced_embedding(1), traced_embedding(2)],
}


@pytest.mark.parametrize("posts", ONE_CALL.values(), ids=ONE_CALL)
def test_one_call_counts_once(in_any_order, posts):
    assert len(in_any_order(*posts)) == 1


@pytest.mark.parametrize("posts", TWO_CALLS.values(), ids=TWO_CALLS)
def test_two_calls_stay_two(in_any_order, posts):
    assert len(in_any_order(*posts)) == 2


def test_each_tool_gives_what_the_other_lacks(in_any_order):
    ((_, user, session),) = in_any_order(proxied(), logged())
    assert (user, session) == ("ada", "chat")


def test_neither_counts_again_once_the_call_is_pruned(post, project, api):
    for _ in range(2):
        for path, body in (proxied(), logged()):
            post(path, json.dumps(body))
        prune(project.pk, 2**62)
    assert api(f"months/{MONTH}")["totals"]["requests"] == 1


def test_a_wrapper_that_gives_way_leaves_the_clients_report(post, new_project):
    views = [usage_only(billed_cost="5"), traced(1, OPENINFERENCE), traced(2, SDK, "sdk", parent=1)]
    for order in permutations(views):
        project = new_project()
        for path, body in order:
            post(path, json.dumps(body), to=project)
        assert [request.billed_cost for request in stored(project)] == [5 * 10**10]


def test_a_burst_of_equal_calls_is_paired_off(post, project):
    post("/api/v1/events", json.dumps([embedded(n)[1] for n in range(300)]))
    spans = [span(n + 1, EMBEDDING | {"llm.token_count.prompt": 8}) for n in range(300)]
    for half in (spans[:150], spans[150:]):
        post("/v1/traces", export(*half))
    assert len(stored(project)) == 300

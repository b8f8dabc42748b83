import base64
import json

import pytest

from ingest.calls.event import Event, EventError
from ingest.intake.scrub import to_report

USAGE = {"prompt_tokens": 7, "completion_tokens": 3}
START = {
    "type": "message_start",
    "message": {"id": "msg_1", "model": "m", "usage": {"input_tokens": 7, "output_tokens": 1}},
}
DELTA = {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 3}}
SSE = f"event: a\ndata: {json.dumps(START)}\n\nevent: b\ndata: {json.dumps(DELTA)}\n\n"


def report(**fields):
    return to_report(Event(**fields), arrived=1_800_000_000_000_000)


@pytest.mark.parametrize(
    "stream",
    [
        [START, DELTA],
        [START, DELTA | {"usage": {"input_tokens": 0, "output_tokens": 3}}],
        [json.dumps(START), json.dumps(DELTA)],
        f'event: a\r\ndata:{json.dumps(START)}\r\n\r\n: ping\r\n\r\ndata: {json.dumps(DELTA)}\r\n\r\ndata: {{"cut',
        "".join(
            f"data: {line}\n" if line else "\n"
            for c in (START, DELTA)
            for line in [*json.dumps(c, indent=1).split("\n"), ""]
        ),
        json.dumps([START, DELTA], indent=1),
        f"\ufeffdata: {json.dumps(START)}\ndata: {json.dumps(DELTA)}",
        [f"data: {json.dumps(START)}", ": ping", "event: b", f"data: {json.dumps(DELTA)}", "[DONE]"],
        *([SSE[at : at + size] for at in range(0, len(SSE), size)] for size in (1, 7, 50)),
        [{"event": "a", "data": json.dumps(chunk)} for chunk in (START, DELTA)],
        [{"data": chunk} for chunk in (START, DELTA)],
        [START | {"usage": {"input_tokens": 0}}, DELTA],
        [{"chunk": {"bytes": base64.b64encode(json.dumps(chunk).encode()).decode()}} for chunk in (START, DELTA)],
    ],
)
def test_a_stream_reads_the_same_in_every_form(stream):
    got = report(stream=stream)
    assert (got.usage, got.model, got.status, got.streamed) == (
        {"input_tokens": 7, "output_tokens": 3},
        "m",
        "ok",
        True,
    )


def test_an_anthropic_stream_that_ends_early_is_incomplete():
    assert report(stream=[START]).status == "incomplete"


@pytest.mark.parametrize(
    ("body", "usage"),
    [
        ({"meta": {"billed_units": {"input_tokens": 7}, "warnings": ["text"]}}, {"billed_units": {"input_tokens": 7}}),
        ({"type": "message-end", "delta": {"usage": USAGE}}, USAGE),
        ({"event_type": "interaction.completed", "interaction": {"usage": USAGE}}, USAGE),
        ({"inputTextTokenCount": 7, "results": [{"tokenCount": 3}]}, {"inputTextTokenCount": 7, "outputTokenCount": 3}),
        ({"predictions": [{"embeddings": {"statistics": {"token_count": 4}}}] * 2}, {"token_count": 8}),
        (json.dumps({"usage": USAGE, "choices": [{}]}, indent=2), USAGE),
        ({"usage": {"prompt_tokens": 1}, "totalUsage": USAGE}, USAGE | {"run_total": True}),
        ({"embedding": {"values": [1]}, "tokenCount": "4"}, {"tokenCount": "4"}),
        ({"outputText": "a", "totalOutputTextTokenCount": 3}, {"totalOutputTextTokenCount": 3}),
        ({"prompt_token_count": 7, "thoughts_token_count": 3}, {"prompt_token_count": 7, "thoughts_token_count": 3}),
        ({"object": "response", "usage": USAGE, "metadata": {"usage": {"prompt_tokens": 99}}}, USAGE),
    ],
)
def test_usage_is_found_wherever_a_provider_puts_it(body, usage):
    assert report(response=body).usage == usage


BODY = {"id": "c-1", "model": "m", "service_tier": "default", "usage": USAGE}


@pytest.mark.parametrize(
    "line",
    [
        {"id": "batch_req_1", "custom_id": "a", "response": {"body": BODY}},
        {"custom_id": "a", "result": {"type": "succeeded", "message": BODY}},
        {"key": "a", "response": BODY},
        {"processed_time": "2026-08-15T12:00:00Z", "request": {}, "response": BODY},
        {"recordId": "a", "modelInput": {}, "modelOutput": BODY},
    ],
)
def test_a_batch_result_line_is_at_the_batch_tier(line):
    got = report(response=line)
    assert (got.service_tier, got.response_id, got.usage) == ("batch", "c-1", USAGE)


@pytest.mark.parametrize("body", [{"custom_id": "a", "result": {"type": "expired"}}, {"type": "error", "code": "x"}])
def test_a_body_can_say_that_the_call_failed(body):
    assert report(response=body).status == "error"


def test_several_responses_in_one_event_are_refused_rather_than_read_as_the_last():
    ends = [{"type": "response.done", "response": BODY | {"id": name}} for name in "aab"]
    assert report(stream=ends[:2]).usage == USAGE
    with pytest.raises(EventError, match="several responses"):
        report(stream=ends)


@pytest.mark.parametrize(
    "body",
    [
        {"id": "lc_run--1", "usage_metadata": USAGE, "response_metadata": {"id": "c-1", "model_name": "m"}},
        {"provider_response_id": "c-1", "model_name": "m", "usage": USAGE},
        {"usage": USAGE, "response": {"id": "c-1", "modelId": "m"}},
    ],
)
def test_a_frameworks_result_gives_the_providers_id_and_model(body):
    got = report(response=body)
    assert (got.response_id, got.model, got.usage) == ("c-1", "m", USAGE)


CONTENT = {"id": "secret", "model": "secret", "provider": "secret", "usage": {"prompt_tokens": 99}}


@pytest.mark.parametrize(
    "chunks",
    [
        [{"result": BODY | {"response": CONTENT}}],
        [BODY | {"metadata": CONTENT}],
        [BODY, {"event_type": "step.delta", "delta": {"id": "secret", "result": CONTENT}}],
    ],
)
def test_content_that_looks_like_a_body_is_not_read(chunks):
    assert report(stream=chunks) == report(stream=[BODY])


def test_only_searches_count_as_search_fees():
    calls = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page", "search")]
    assert report(response={"output": calls, "usage": USAGE}).tools == {"web_search": 2}


def test_no_text_survives_anywhere_in_a_body():
    secret = "my-secret text"
    usage = USAGE | {
        secret: 1,
        "service_tier": secret,
        "model": secret,
        "ids": [15, 92],
        "deep": [{"type": secret}, secret],
    }
    body = {"usage": usage, "service_tier": secret, "prompt_cache_diagnostics": {"reason": secret}, "error": secret}
    kept = repr(report(response=body, url=f"https://user:{secret}@relay.example/{secret}?key={secret}"))
    assert "secret" not in kept
    assert "92" not in kept.partition("usage=")[2]


@pytest.mark.parametrize(
    ("url", "provider", "model", "region"),
    [
        ("https://api.anthropic.com/v1/messages", "anthropic", "", ""),
        ("https://eu.api.openai.com/v1/responses", "openai", "", "residency"),
        ("https://api.openai.com.relay.example/v1", "api.openai.com.relay.example", "", ""),
        (
            "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.a-v1%3A0/converse-stream",
            "aws",
            "us.a-v1:0",
            "us-east-1",
        ),
        ("https://bedrock-mantle.us-gov-west-1.api.aws/v1/responses", "aws", "", "us-gov-west-1"),
        ("https://vpce-0a1-b2.bedrock-runtime.eu-west-1.vpce.amazonaws.com/", "aws", "", "eu-west-1"),
        ("https://shop.openai.azure.us/openai/v1/responses", "azure", "", "us-gov"),
        ("https://shop.eastus2.models.ai.azure.com/v1/chat/completions", "azure", "", ""),
        ("https://dashscope.aliyuncs.com/compatible-mode/v1", "dashscope", "", "cn"),
        ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "dashscope", "", ""),
        ("https://ark.cn-beijing.volces.com/api/v3/chat/completions", "volcengine", "", ""),
        ("https://open.bigmodel.cn/api/paas/v4/chat/completions", "zhipuai", "", ""),
        (
            "https://us-east5-aiplatform.googleapis.com/v1/publishers/x/models/c@1:rawPredict",
            "google",
            "c@1",
            "vertex-regional",
        ),
        ("https://shop.openai.azure.com/openai/deployments/prod/chat/completions", "azure", "prod", ""),
    ],
)
def test_a_url_names_the_biller(url, provider, model, region):
    got = report(usage=USAGE, url=url)
    assert (got.provider, got.model, got.region) == (provider, model, region)


def test_a_bedrock_id_keeps_its_region_over_the_bodys_plain_name():
    asked = "global.anthropic.claude-haiku-4-5-20251001-v1:0"
    assert report(model=asked, response={"model": "claude-haiku-4-5-20251001"}).model == asked


@pytest.mark.parametrize(
    "value",
    [
        1786795200,
        1786795200.0,
        "1786795200",
        1786795200000,
        1786795200 * 10**9,
        "2026-08-15t12:00:00z",
        "2026-08-15 20:00:00+08:00",
        "2026-08-15T12:00:00",
    ],
)
def test_a_time_may_be_written_in_any_usual_way(value):
    assert report(usage=USAGE, timestamp=value).timestamp == 1786795200 * 10**6


@pytest.mark.parametrize(
    "fields",
    [
        {"timestamp": "soon"},
        {"timestamp": 12},
        {"status": "done"},
        {"format": "x"},
        {"user": "a\0"},
        {"session_id": "a\n"},
    ],
)
def test_an_error_names_its_field(fields):
    with pytest.raises(EventError, match=f"^{next(iter(fields))}: "):
        report(usage=USAGE, **fields)


def test_a_streamed_refusal_takes_back_its_provisional_output():
    refusal = DELTA | {"delta": {"stop_reason": "refusal"}, "usage": {"output_tokens": 0}}
    got = report(stream=[START, refusal])
    assert (got.refused, got.usage) == (True, {"input_tokens": 7, "output_tokens": 0})


@pytest.mark.parametrize("odd", [float("nan"), float("inf"), float("-inf"), "cut in half \ud83d"])
@pytest.mark.parametrize(
    "as_sent",
    [
        lambda texts: "".join(f"data: {text}\n\n" for text in texts),
        lambda texts: list("".join(f"data: {text}\n\n" for text in texts)),
        lambda texts: texts,
        lambda texts: f"[{','.join(texts)}]",
        lambda texts: [{"data": text} for text in texts],
        lambda texts: [{"bytes": text} for text in texts],
        lambda texts: [{"chunk": {"bytes": base64.b64encode(text.encode()).decode()}} for text in texts],
    ],
)
def test_what_strict_json_forbids_costs_no_chunk(as_sent, odd):
    found = report(stream=as_sent([json.dumps(chunk | {"logprob": odd}) for chunk in (START, DELTA)]))
    assert (found.response_id, found.usage, found.status) == ("msg_1", {"input_tokens": 7, "output_tokens": 3}, "ok")


def test_a_count_that_is_nan_is_unknown_and_the_word_in_a_string_stays():
    found = report(response='{"model": "NaN", "usage": {"prompt_tokens": 7, "completion_tokens": NaN}}')
    assert (found.model, found.usage) == ("NaN", {"prompt_tokens": 7, "completion_tokens": None})


def test_json_sent_as_text_has_the_same_limit_on_objects():
    with pytest.raises(EventError, match="over 1,000,000 JSON objects"):
        report(stream="[" + "{}," * 1_000_000 + "{}]")

import json
import threading
import time

import httpx2
import openai
import pytest
from botocore.exceptions import ClientError, EventStreamError
from botocore.response import StreamingBody

from tests.client import sdks, wire
from tests.client.loopback import Loopback, Reply
from tests.client.sdks import ASK_CLAUDE, ASK_GEMINI, ASK_GPT, CONVERSE, INVOKE, WAYS
from tests.client.wire import SECRET


@pytest.mark.parametrize("name", WAYS)
def test_the_app_sees_what_it_would_have_seen_and_no_text_leaves(name, book, provider, sent):
    way = WAYS[name]
    provider.will(*[way.reply()] * 2)

    assert way.run(book.track(way.client(provider.url))) == way.run(way.client(provider.url))

    assert provider.requests[0].body == provider.requests[1].body
    [event] = sent()
    assert event["status"] == "ok"
    assert ("stream" in event) == ("stream" in name) == event.get("streamed", False)
    assert SECRET not in json.dumps(event)


def test_an_event_says_when_where_and_how_long(book, provider, sent):
    url = provider.url.replace("//", f"//me:{SECRET}@")
    client = book.track(sdks.gpt(url, default_query={"key": SECRET}), provider="my-relay")
    slow = threading.Event()
    provider.will(Reply(wire.chat(), headers={"x-request-id": "req_1"}, gate=slow))
    threading.Timer(0.1, slow.set).start()
    before = time.time()

    client.chat.completions.create(**ASK_GPT, service_tier="flex")

    [event] = sent()
    assert event["url"] == f"{provider.url}/v1/chat/completions"
    assert (event["provider"], event["model"], event["service_tier"]) == ("my-relay", wire.GPT, "flex")
    assert event["upstream_request_id"] == "req_1"
    assert event["latency_ms"] > 0
    assert before <= event["timestamp"] <= time.time() - event["latency_ms"] / 1000 + 0.001


def test_only_the_tracked_client_and_its_copies_report_and_only_once(book, gpt, provider, sent):
    provider.will(wire.chat(), wire.chat())
    book.track(gpt).with_options(timeout=5).chat.completions.create(**ASK_GPT)
    sdks.gpt(provider.url).chat.completions.create(**ASK_GPT)
    assert len(sent()) == 1


def test_calls_that_cost_nothing_are_not_reported(book, gpt, provider, sent):
    provider.will({"data": []}, {"input_tokens": 5}, {"id": "1"}, {"totalTokens": 5}, wire.response())
    gpt.models.list()
    book.track(sdks.claude(provider.url)).messages.count_tokens(model=wire.CLAUDE, messages=wire.MESSAGES)
    book.track(httpx2.Client()).post(f"{provider.url}/channels/7/messages", json={"content": "hello"})
    google = book.track(sdks.gemini(provider.url))
    google.models.count_tokens(**ASK_GEMINI)
    gpt.responses.retrieve("resp_1")
    assert sent() == []


def test_each_retry_is_its_own_request(book, provider, sent):
    busy = Reply({"error": {"message": SECRET}}, 429, {"retry-after-ms": "1", "x-request-id": "same"})
    provider.will(busy, busy, wire.chat())

    book.track(sdks.gpt(provider.url, max_retries=2)).chat.completions.create(**ASK_GPT)

    first, second, third = sent()
    assert [first["status"], second["status"], third["status"]] == ["error", "error", "ok"]
    assert first["request_id"] != second["request_id"]
    assert first["model"] == wire.GPT
    assert SECRET not in json.dumps(first)


def test_calls_that_share_a_short_response_id_stay_apart(gpt, provider, sent):
    for _ in range(2):
        provider.will(wire.chat() | {"id": "chatcmpl-42"})
        gpt.chat.completions.create(**ASK_GPT)
    assert len({event["request_id"] for event in sent()}) == 2


def test_a_failed_connection_is_an_error(book, sent):
    with Loopback() as gone:
        client = book.track(sdks.gpt(gone.url))
    with pytest.raises(openai.APIConnectionError):
        client.chat.completions.create(**ASK_GPT, stream=True)
    assert [(event["status"], event["streamed"]) for event in sent()] == [("error", True)]


def test_a_call_that_timed_out_may_still_be_billed_so_is_incomplete(gpt, provider, sent):
    provider.will(Reply(wire.chat(), gate=threading.Event()))
    with pytest.raises(openai.APITimeoutError):
        gpt.chat.completions.create(**ASK_GPT, timeout=httpx2.Timeout(5, read=0.05))
    assert [event["status"] for event in sent()] == ["incomplete"]


def test_a_redirected_call_is_one_request(gpt, provider, sent):
    provider.will(Reply({}, 307, {"Location": "/v2/chat/completions"}), wire.chat())
    gpt.chat.completions.create(**ASK_GPT)
    assert [event["url"] for event in sent()] == [f"{provider.url}/v2/chat/completions"]


def test_a_proxy_from_the_environment_is_still_used(book, provider, sent, monkeypatch):
    with Loopback() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        proxy.will(wire.chat())
        book.track(sdks.gpt(provider.url)).chat.completions.create(**ASK_GPT)
    assert [request.path for request in proxy.requests] == [f"{provider.url}/v1/chat/completions"]
    assert len(sent()) == 1


def test_a_mock_transport_in_a_with_block_is_tracked(book, sent):
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json=wire.message()))
    with book.track(httpx2.Client(transport=transport)) as client:
        assert client.post("http://127.0.0.1/v1/messages", json=ASK_CLAUDE).json()["usage"] == wire.CLAUDE_USAGE
    assert sent()[0]["response"]["usage"] == wire.CLAUDE_USAGE


@pytest.mark.parametrize("has_aiohttp", [True, False])
@pytest.mark.parametrize("name", ["async google generate", "async google generate stream"])
def test_google_is_tracked_whichever_library_it_prefers(name, has_aiohttp, book, provider, sent, monkeypatch):
    monkeypatch.setattr("google.genai._api_client.has_aiohttp", has_aiohttp)
    client = book.track(sdks.gemini(provider.url))
    for _ in range(2):
        provider.will(WAYS[name].reply())
        WAYS[name].run(client)
    assert [event["status"] for event in sent()] == ["ok", "ok"]


def test_google_is_tracked_in_every_event_loop_however_often_it_is_handed_over(book, provider, sent):
    client = sdks.gemini(provider.url)
    for _ in range(1100):
        book.track(client)
    for _ in range(2):
        provider.will(wire.gemini())
        WAYS["async google generate"].run(client)
    assert len(sent()) == 2


def test_an_unknown_client_is_refused_by_name(book):
    with pytest.raises(TypeError, match="Cannot track a str"):
        book.track("gpt")


def test_each_bedrock_retry_is_its_own_request(book, provider, sent):
    provider.will(Reply({"message": SECRET}, 500, {"x-amzn-RequestId": "aws-1"}), Reply({"message": SECRET}, 400))
    client = book.track(book.track(sdks.bedrock(provider.url, attempts=2)))
    with pytest.raises(ClientError):
        client.converse(**CONVERSE, serviceTier={"type": "flex"})
    first, second = sent()
    assert (first["status"], second["status"]) == ("error", "error")
    assert (first["upstream_request_id"], first["service_tier"]) == ("aws-1", "flex")


def test_an_exception_in_a_bedrock_stream_is_an_error(book, provider, sent):
    provider.will(wire.aws_stream([wire.aws_frame("throttlingException", {"message": SECRET}, "exception")]))
    with pytest.raises(EventStreamError):
        list(book.track(sdks.bedrock(provider.url)).converse_stream(**CONVERSE)["stream"])
    assert [event["status"] for event in sent()] == ["error"]


def test_a_bedrock_stream_is_read_under_any_media_type(book, provider, sent):
    provider.will(Reply(wire.converse_stream().body))
    list(book.track(sdks.bedrock(provider.url)).converse_stream(**CONVERSE)["stream"])
    assert sent()[0]["stream"][-1]["metadata"]["usage"] == wire.CONVERSE_USAGE


def read_in_block(body):
    with body as raw:
        return raw.read()


@pytest.mark.parametrize(
    "read", [lambda body: b"".join(body.iter_chunks(16)), lambda body: b"".join(body.readlines()), read_in_block]
)
def test_a_bedrock_body_is_reported_however_it_is_read(read, book, provider, sent):
    provider.will(wire.message())
    body = book.track(sdks.bedrock(provider.url)).invoke_model(**INVOKE)["body"]
    assert type(body) is StreamingBody
    assert json.loads(read(body))["usage"] == sent()[0]["response"]["usage"] == wire.CLAUDE_USAGE

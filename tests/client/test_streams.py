import asyncio
import gc
import gzip
import json
import random
import threading
import tracemalloc
from itertools import pairwise

import anthropic
import httpx
import httpx2
import openai
import pytest

from tests.client import sdks, wire
from tests.client.loopback import HANG_UP, Reply
from tests.client.sdks import ASK_CLAUDE, ASK_GPT, CONVERSE
from tokenbook_client.capture.readers import AwsEvents, ServerSentEvents, UsageHidden

DONE = b"data: [DONE]\n\n"


def paused(reply, after=1):
    gate = threading.Event()
    reply.body.insert(after, gate)
    return reply, gate


def gzipped(reply):
    data = gzip.compress(b"".join(reply.body))
    return Reply([data[:40], data[40:]], headers=reply.headers | {"Content-Encoding": "gzip"})


@pytest.mark.parametrize("options", [{}, {"stream_options": {"include_usage": False, "include_obfuscation": False}}])
def test_usage_is_asked_for_and_hidden(options, gpt, provider, sent):
    chunks = wire.chat_chunks()
    provider.will(wire.sse(chunks, DONE))

    seen = [chunk.to_dict() for chunk in gpt.chat.completions.create(**ASK_GPT, stream=True, **options)]

    assert seen == [{key: value for key, value in chunk.items() if key != "usage"} for chunk in chunks[:-1]]
    asked = options.get("stream_options", {}) | {"include_usage": True}
    assert provider.requests[0].json == ASK_GPT | {"stream": True, "stream_options": asked}
    assert sent()[0]["stream"][-1]["usage"] == wire.CHAT_USAGE


def test_usage_is_hidden_from_async_apps_too(book, provider, sent):
    async def chat(client):
        return [chunk.choices[0] async for chunk in await client.chat.completions.create(**ASK_GPT, stream=True)]

    provider.will(Reply({"error": {}}, 400), wire.chat_stream(usage=False), wire.chat_stream())
    for _ in range(2):
        assert len(asyncio.run(chat(book.track(sdks.async_gpt(provider.url))))) == 6
    assert [event["stream"][-1].get("usage") for event in sent()] == [None, wire.CHAT_USAGE]


def test_a_chunk_with_usage_and_content_is_shown(gpt, provider, sent):
    *chunks, last = wire.chat_chunks(usage=False)
    provider.will(wire.sse([*chunks, last | {"usage": wire.CHAT_USAGE}], DONE))
    assert list(gpt.chat.completions.create(**ASK_GPT, stream=True))[-1].choices[0].finish_reason == "stop"
    assert sent()[0]["stream"][-1]["usage"] == wire.CHAT_USAGE


def test_a_provider_that_refuses_stream_options_gets_the_original_request(gpt, provider, sent):
    provider.will(Reply({"detail": "Extra inputs"}, 422), wire.chat_stream(usage=False), wire.chat_stream(usage=False))
    for _ in range(2):
        assert len(list(gpt.chat.completions.create(**ASK_GPT, stream=True))) == 6
    assert ["stream_options" in request.json for request in provider.requests] == [True, False, False]
    assert [event["status"] for event in sent()] == ["ok", "ok"]


def test_an_unrelated_refusal_does_not_stop_us_asking(gpt, provider, sent):
    provider.will(*[Reply({"error": {"message": "too long"}}, 400)] * 2, wire.chat_stream())
    with pytest.raises(openai.BadRequestError, match="too long"):
        gpt.chat.completions.create(**ASK_GPT, stream=True)
    list(gpt.chat.completions.create(**ASK_GPT, stream=True))
    assert "stream_options" in provider.requests[-1].json
    assert [event["status"] for event in sent()] == ["error", "ok"]


def test_a_stream_field_in_a_tool_changes_nothing(gpt, provider):
    provider.will(wire.chat())
    gpt.chat.completions.create(**ASK_GPT, tools=[{"type": "function", "function": {"parameters": {"stream": True}}}])
    assert "stream_options" not in provider.requests[0].json


@pytest.mark.parametrize("options", [{}, {"stream_options": {"include_usage": True}}])
def test_a_chunk_reaches_the_app_before_the_next_is_sent(options, gpt, provider, sent):
    reply, gate = paused(wire.chat_stream())
    provider.will(reply)
    stream = gpt.chat.completions.create(**ASK_GPT, stream=True, timeout=2, **options)
    assert next(stream).choices[0].delta.content == wire.SECRET
    gate.set()
    list(stream)
    assert [event["status"] for event in sent()] == ["ok"]


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_compressed_answers_are_read(library, book, provider, sent):
    client = book.track(sdks.plain(library.Client)(provider.url))
    whole, stream = gzipped(Reply([json.dumps(wire.chat()).encode()])), gzipped(wire.chat_stream())
    provider.will(whole, stream, stream)
    asking = ASK_GPT | {"stream": True}

    assert client.post("/chat/completions", json=ASK_GPT).json()["usage"] == wire.CHAT_USAGE
    with client.stream("POST", "/chat/completions", json=asking | {"stream_options": {"include_usage": True}}) as raw:
        assert b"".join(raw.iter_raw()) == b"".join(stream.body)
    hidden = client.post("/chat/completions", json=asking)
    assert hidden.text.count("data:") == 7
    assert hidden.elapsed

    assert [(event.get("response") or event["stream"][-1])["usage"] for event in sent()] == [wire.CHAT_USAGE] * 3


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "dropped"])
def test_an_abandoned_stream_is_incomplete_and_keeps_its_input(closed, book, provider, sent):
    provider.will(paused(wire.sse(wire.message_chunks()), after=3)[0])
    client = book.track(sdks.claude(provider.url))
    stream = client.messages.create(**ASK_CLAUDE, stream=True)
    next(stream)
    if closed:
        stream.close()
    else:
        del stream
        gc.collect()
    [event] = sent()
    assert event["status"] == "incomplete"
    assert event["stream"][0]["message"]["usage"]["cache_read_input_tokens"] == 1000


def test_an_abandoned_bedrock_stream_is_incomplete(book, provider, sent):
    provider.will(paused(wire.converse_stream())[0])
    stream = book.track(sdks.bedrock(provider.url)).converse_stream(**CONVERSE)["stream"]
    next(iter(stream))
    stream.close()
    assert [event["status"] for event in sent()] == ["incomplete"]


def test_a_cancelled_task_leaves_an_incomplete_call(book, provider, sent):
    async def chat():
        stream = await book.track(sdks.async_gpt(provider.url)).chat.completions.create(**ASK_GPT, stream=True)
        async for _ in stream:
            asyncio.current_task().cancel()

    provider.will(paused(wire.chat_stream())[0])
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(chat())
    assert [event["status"] for event in sent()] == ["incomplete"]


def test_a_stream_that_breaks_off_is_incomplete(gpt, provider, sent):
    provider.will(wire.sse(wire.chat_chunks()[:2], HANG_UP), wire.sse(wire.chat_chunks()[:2]))
    with pytest.raises(openai.APIConnectionError):
        list(gpt.chat.completions.create(**ASK_GPT, stream=True))
    list(gpt.chat.completions.create(**ASK_GPT, stream=True))
    assert [event["status"] for event in sent()] == ["incomplete", "incomplete"]


def test_an_error_inside_a_stream_is_an_error(book, provider, sent):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": wire.SECRET}}
    provider.will(wire.sse([*wire.message_chunks()[:5], error]))
    with pytest.raises(anthropic.APIStatusError):
        list(book.track(sdks.claude(provider.url)).messages.create(**ASK_CLAUDE, stream=True))
    [event] = sent()
    assert event["status"] == "error"
    assert wire.SECRET not in json.dumps(event)


def test_a_stream_that_ends_in_usage_with_no_stop_reason_is_whole(gpt, provider, sent):
    chunks = wire.chat_chunks()
    provider.will(wire.sse([*chunks[:-2], chunks[-1]]))
    list(gpt.chat.completions.create(**ASK_GPT, stream=True))
    assert [event["status"] for event in sent()] == ["ok"]


def test_lines_of_json_are_a_stream_too(book, provider, sent):
    lines = [{"message": {"content": wire.SECRET}}] * 5 + [{"done_reason": "stop", "eval_count": 5}]
    body = [json.dumps(line).encode() + b"\n" for line in lines]
    provider.will(Reply(body, headers={"Content-Type": "application/x-ndjson"}))
    book.track(httpx2.Client()).post(f"{provider.url}/api/chat", json=ASK_GPT)
    assert [(event["status"], event["stream"]) for event in sent()] == [("ok", lines[-1:])]


def test_a_stream_sent_as_plain_text_is_still_read(book, provider, sent):
    provider.will(wire.sse(wire.message_chunks(), **{"Content-Type": "text/plain"}))
    list(book.track(sdks.claude(provider.url)).messages.create(**ASK_CLAUDE, stream=True))
    assert [chunk["usage"] for chunk in sent()[0]["stream"] if "usage" in chunk] == [{"output_tokens": 30}]


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        (ServerSentEvents, b"".join(wire.sse(wire.message_chunks()).body)),
        (ServerSentEvents, b"".join(wire.gemini_stream().body).replace(b"\n", b"\r\n").rstrip()),
        (UsageHidden, b": ping\n\n" + b"".join(wire.chat_stream().body)),
        (UsageHidden, b"".join(wire.chat_stream().body).replace(b"\n", b"\r\n")),
        (AwsEvents, b"".join(wire.invoke_stream().body)),
    ],
    ids=["lf", "crlf", "hidden lf", "hidden crlf", "aws"],
)
def test_where_the_network_cuts_a_stream_makes_no_difference(kind, data):
    def read(parts):
        reader = kind()
        return b"".join(map(reader.feed, parts)) + reader.drain(), reader.result(read_to_end=False)

    expected = read([data])
    assert expected[1]["status"] == "ok"
    for count in (1, 5, 50, 500, len(data) - 1):
        cuts = [0, *sorted(random.Random(count).sample(range(1, len(data)), count)), len(data)]
        assert read([data[start:end] for start, end in pairwise(cuts)]) == expected


def test_a_long_stream_takes_constant_memory():
    reader, chunk = ServerSentEvents(), wire.gemini()
    tracemalloc.start()
    for count in range(1, 1001):
        reader.feed(wire.sse([chunk | {"usageMetadata": {"candidatesTokenCount": count}}]).body[0])
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 50_000
    assert [chunk["usageMetadata"]["candidatesTokenCount"] for chunk in reader.result(True)["stream"]] == [1, 1000]

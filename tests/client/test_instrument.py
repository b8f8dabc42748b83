"""`instrument` with the real SDKs and HTTP libraries."""

import asyncio
import gzip
import json
import sys
import threading

import aiohttp
import anthropic
import httpx
import httpx2
import openai
import pytest
import requests

import tokenbook_client
from tests.client import sdks, wire
from tests.client.loopback import Inbox, Reply
from tests.client.processes import run_python
from tests.client.sdks import ASK_CLAUDE, ASK_GPT, WAYS
from tests.client.wire import SECRET
from tokenbook_client import Tokenbook, instrument, uninstrument
from tokenbook_client.hooks import changes, httpx_responses


@pytest.fixture
def book(inbox):
    yield instrument(inbox.url, "ingest-key", exit_timeout=0)
    uninstrument()


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr(changes, "_warned", set())
    return lambda: [record.getMessage() for record in caplog.records if record.name == "tokenbook"]


def ask(client, provider):
    provider.will(wire.chat())
    return client.chat.completions.create(**ASK_GPT)


@pytest.mark.parametrize("name", WAYS)
def test_an_earlier_client_is_seen_once_even_if_tracked_and_its_app_sees_no_change(name, provider, inbox, request):
    way = WAYS[name]
    client = way.client(provider.url)
    reply = way.reply() if "stream" in name else Reply(way.reply())
    reply.headers["Connection"] = "close"  # each run has an event loop of its own
    provider.will(reply, reply, reply)
    untouched = way.run(client)

    book, sent = request.getfixturevalue("book"), request.getfixturevalue("sent")
    assert way.run(client) == untouched
    assert way.run(book.track(client, provider="acme")) == untouched

    assert [(event["status"], event.get("provider")) for event in sent()] == [("ok", None), ("ok", "acme")]
    assert len({received.body for received in provider.requests}) == 1
    assert SECRET not in json.dumps(inbox.events)


def test_it_can_be_repeated_and_undone(provider, inbox):
    def methods():
        return httpx2.Client._transport_for_url, aiohttp.ClientSession._request, list(sys.meta_path)

    before, client = methods(), sdks.gpt(provider.url)
    book = instrument(inbox.url, "key")
    assert instrument(inbox.url, "key") is book
    ask(client, provider)
    uninstrument()
    ask(client, provider)
    assert methods() == before
    ask(book.track(client), provider)
    assert book.flush()
    assert len(inbox.events) == 2


def test_undoing_leaves_a_later_patch_by_another_tool(provider, inbox):
    original, seen = httpx2.Client._transport_for_url, []
    book = instrument(inbox.url, "key")
    ours = httpx2.Client._transport_for_url
    httpx2.Client._transport_for_url = lambda client, url: seen.append(url) or ours(client, url)
    try:
        uninstrument()
        ask(sdks.gpt(provider.url), provider)
    finally:
        httpx2.Client._transport_for_url = original
    assert (len(seen), book.stats.sent + book.stats.pending) == (1, 0)


def test_another_book_reports_again_only_if_it_has_another_destination(book, provider, inbox, sent):
    with Inbox() as elsewhere:
        same, other = Tokenbook(inbox.url, "ingest-key"), Tokenbook(elsewhere.url, "key")
        ask(other.track(same.track(sdks.gpt(provider.url))), provider)
        assert same.flush() and other.flush()
    assert (len(sent()), len(elsewhere.events)) == (1, 1)


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "/v1/models", None),
        ("POST", "/orders", {"model": "T", "messages": [], "stream": True}),
        ("POST", "/channels/7/messages", {"text": "hi", "car": {"model": "T"}}),
        ("POST", "/support/chat", {"agent": "Ada", "text": "hi"}),
        ("POST", "/v1/models/resnet:predict", {"instances": [1]}),
        ("GET", "/v1/interactions/7", None),
        ("GET", "/files/file-7/content", None),
    ],
)
@pytest.mark.parametrize("library", [httpx2, requests], ids=["httpx2", "requests"])
def test_other_traffic_is_untouched_and_unreported(library, method, path, body, provider, sent):
    provider.will({"id": "1", "usage": {"seats": 3}})
    options = sdks.NO_TLS if library is httpx2 else {}
    assert library.request(method, provider.url + path, json=body, **options).json()["usage"] == {"seats": 3}
    assert json.loads(provider.requests[0].body or "null") == body
    assert sent() == []


def test_a_call_made_by_an_app_under_test_is_not_hidden_by_the_tests_own_request(provider, sent):
    def app(_):
        return httpx2.Response(200, json={"answer": ask(sdks.gpt(provider.url), provider).id})

    httpx2.Client(transport=httpx2.MockTransport(app)).post("http://127.0.0.1/chat", json={"model": "fast", "q": "?"})
    assert [event["url"] for event in sent()] == [f"{provider.url}/v1/chat/completions"]


def test_requests_is_seen_whole_and_streamed(provider, sent):
    provider.will(wire.chat(), wire.sse(wire.message_chunks()))
    assert requests.post(f"{provider.url}/v1/chat/completions", json=ASK_GPT).json()["usage"] == wire.CHAT_USAGE
    with requests.post(f"{provider.url}/v1/messages", json=ASK_CLAUDE, stream=True) as response:
        assert b"message_stop" in list(response.iter_lines())[-2]
    whole, streamed = sent()
    assert whole["response"]["usage"] == wire.CHAT_USAGE
    assert (streamed["status"], streamed["stream"][-1]["usage"]) == ("ok", {"output_tokens": 30})


@pytest.mark.parametrize(
    "read",
    [
        lambda raw: raw.read(),
        lambda raw: b"".join(iter(raw.read1, b"")),
        lambda raw: b"".join(iter(raw.readline, b"")),
        lambda raw: b"".join(raw.read_chunked(decode_content=True)),
        b"".join,
    ],
)
def test_requests_raw_body_keeps_its_settings_however_it_is_read(read, provider, sent):
    body = json.dumps(wire.chat()).encode()
    provider.will(Reply([gzip.compress(body)], headers={"Content-Encoding": "gzip"}))
    response = requests.post(f"{provider.url}/v1/chat/completions", json=ASK_GPT, stream=True)
    response.raw.decode_content = True
    with response.raw as raw:
        assert read(raw) == body
    assert [(event["status"], event["response"]["usage"]) for event in sent()] == [("ok", wire.CHAT_USAGE)]


def test_requests_raw_lines_are_not_held_back(provider, sent):
    provider.will(Reply([b"first\n", threading.Event(), b"last\n"]))
    with requests.post(f"{provider.url}/v1/chat/completions", json=ASK_GPT, stream=True) as response:
        assert next(iter(response.raw)) == b"first\n"
    assert [event["status"] for event in sent()] == ["incomplete"]


def test_a_form_or_a_body_from_a_generator_is_seen(provider, sent):
    provider.will({"text": SECRET, "usage": {"seconds": 9}}, wire.message(), {"id": "not a model's answer"})
    requests.post(f"{provider.url}/v1/audio/transcriptions", data={"model": "whisper-1"}, files={"file": SECRET})
    for _ in range(2):
        body, length = iter([b"{}"]), {"Content-Length": "2"}
        httpx2.post(f"{provider.url}/v1/messages", content=body, headers=length, **sdks.NO_TLS)
    transcription, message = sent()
    assert (transcription["model"], message["response"]["usage"]) == ("whisper-1", wire.CLAUDE_USAGE)


async def _joined(parts):
    return b"".join([part[0] if isinstance(part, tuple) else part async for part in parts])


@pytest.mark.parametrize(
    "read",
    [
        lambda response: response.read(),
        lambda response: _joined(response.content),
        lambda response: _joined(response.content.iter_any()),
        lambda response: _joined(response.content.iter_chunked(7)),
        lambda response: _joined(response.content.iter_chunks()),
    ],
)
def test_aiohttp_is_seen_however_it_is_read(read, provider, sent):
    async def call():
        async with aiohttp.ClientSession(provider.url) as session, session.post("/v1/messages", json=ASK_CLAUDE) as got:
            return await read(got)

    provider.will(reply := wire.sse(wire.message_chunks()))
    assert asyncio.run(call()) == b"".join(reply.body)
    [event] = sent()
    assert (event["status"], event["url"]) == ("ok", f"{provider.url}/v1/messages")


def test_an_aiohttp_call_that_is_left_or_times_out_is_incomplete(provider, sent):
    async def calls():
        async with aiohttp.ClientSession(provider.url) as session:
            async with session.post("/v1/messages", json=ASK_CLAUDE) as response:
                await response.content.readline()
            assert len(sent()) == 1
            with pytest.raises(TimeoutError):
                await session.post("/v1/messages", json=ASK_CLAUDE, timeout=aiohttp.ClientTimeout(sock_read=0.05))

    provider.will(wire.sse(wire.message_chunks()[:2], threading.Event()), Reply({}, gate=threading.Event()))
    asyncio.run(calls())
    assert [event["status"] for event in sent()] == ["incomplete", "incomplete"]


def test_an_sdks_own_aiohttp_transport_gives_one_event(provider, sent):
    async def call():
        http_client = anthropic.DefaultAioHttpClient()
        async with anthropic.AsyncAnthropic(base_url=provider.url, api_key="k", http_client=http_client) as client:
            await client.messages.create(**ASK_CLAUDE)

    provider.will(wire.message())
    asyncio.run(call())
    assert [event["response"]["usage"] for event in sent()] == [wire.CLAUDE_USAGE]


def test_libraries_are_hooked_as_they_are_imported_and_not_loaded_for_it(provider, inbox):
    script = f"""
import sys, tokenbook_client
tokenbook_client.instrument()
assert not {{"httpx", "httpx2", "aiohttp", "botocore", "requests"}} & set(sys.modules)
import httpx2
assert type(httpx2.__loader__) is type(tokenbook_client.__loader__)
httpx2.post("{provider.url}/v1/chat/completions", json={{}}, verify=False)
"""
    provider.will(wire.chat())
    assert run_python("-c", script, url=inbox.url).stderr == ""
    assert len(inbox.events) == 1


def test_a_library_that_lost_its_method_gives_one_warning(inbox, warnings, monkeypatch):
    monkeypatch.delattr(httpx.Client, "_transport_for_url")
    monkeypatch.delattr(httpx.AsyncClient, "_transport_for_url")
    tokenbook_client.instrument(inbox.url, "key").track(httpx.Client(**sdks.NO_TLS))
    uninstrument()
    [warning] = warnings()
    assert f"cannot follow httpx {httpx.__version__}: Client._transport_for_url is missing" in warning


def test_a_library_that_changed_inside_gives_one_warning_and_the_app_its_answers(
    book, provider, inbox, warnings, monkeypatch
):
    monkeypatch.delattr(httpx2, "AsyncByteStream")
    httpx_responses._tap_class.cache_clear()
    client = sdks.gpt(provider.url)
    assert [ask(client, provider).usage.prompt_tokens for _ in range(3)] == [1200] * 3
    assert book.flush()
    assert [event["status"] for event in inbox.events] == ["incomplete"] * 3
    assert len(warnings()) == 1


def test_an_sdk_whose_http_client_cannot_be_found_gives_one_warning(book, provider, warnings):
    client = sdks.gpt(provider.url)
    client._pool = vars(client).pop("_client")
    assert book.track(book.track(client)) is client
    [warning] = warnings()
    assert f"cannot follow openai {openai.__version__}" in warning

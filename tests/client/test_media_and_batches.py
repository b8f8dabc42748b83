"""Audio, image edits, batch results and headers: from the real SDKs to the figures that the server stores."""

import asyncio
import io
import json
from decimal import Decimal

import pytest

from tests.client import sdks, wire
from tests.client.loopback import Reply
from tests.client.wire import SECRET
from tokenbook_client import Stats, Tokenbook

FILE = ("file.bin", SECRET.encode())
IMAGE_USAGE = {
    "input_tokens": 300,
    "output_tokens": 1000,
    "input_tokens_details": {"image_tokens": 290, "text_tokens": 10},
}
SPEECH = Reply([b"ID3", SECRET.encode()], headers={"Content-Type": "audio/mpeg"})
ENDED_AT = "2026-09-01T10:00:00Z"


@pytest.fixture(scope="module")
def keys(server):
    return server.keys("media-and-batches")


@pytest.fixture
def book(server, keys):
    return Tokenbook(server.url, keys[0])


@pytest.fixture
def gpt(book, provider):
    return book.track(sdks.gpt(provider.url), provider="openai")


@pytest.fixture
def stored(server, keys, book, request, caplog):
    """The test's requests, at list prices."""

    def stored():
        assert book.flush(60)
        assert "tokenbook" not in [record.name for record in caplog.records]
        return server.get(keys[1], "requests", user=request.node.name)["results"][::-1]

    with book.session(user=request.node.name):
        yield stored


def costs(rows):
    return [(row["model"], row["cost"] and Decimal(row["cost"]), row["flags"]) for row in rows]


def lines(*results):
    text = "".join(json.dumps(result) + "\n" for result in results).encode()
    parts = [text[start : start + 99] for start in range(0, len(text), 99)]
    return Reply(parts, headers={"Content-Type": "application/octet-stream"})


def test_transcriptions_and_translations_are_priced_and_the_file_is_sent_whole(gpt, provider, stored):
    verbose = {"task": "translate", "language": "english", "duration": 60.0, "text": SECRET}
    provider.will({"text": SECRET, "usage": {"type": "duration", "seconds": 90}}, verbose)
    gpt.audio.transcriptions.create(model="whisper-1", file=io.BytesIO(SECRET.encode() * 9999))
    gpt.audio.translations.create(model="whisper-1", file=FILE, response_format="verbose_json")
    assert costs(stored()) == [("whisper-1", Decimal("0.009"), []), ("whisper-1", Decimal("0.006"), [])]
    assert SECRET.encode() * 9999 in provider.requests[0].body


def test_a_streamed_transcription_is_counted(book, provider, stored):
    async def transcribe(client):
        stream = await client.audio.transcriptions.create(model="gpt-4o-transcribe", file=FILE, stream=True)
        return [event async for event in stream]

    usage = {"type": "tokens", "input_tokens": 140, "output_tokens": 30, "input_token_details": {"audio_tokens": 140}}
    deltas = [{"type": "transcript.text.delta", "delta": SECRET}] * 5
    provider.will(wire.sse([*deltas, {"type": "transcript.text.done", "text": SECRET, "usage": usage}]))
    assert len(asyncio.run(transcribe(book.track(sdks.async_gpt(provider.url), provider="openai")))) == 6
    [row] = stored()
    assert (row["status"], row["tokens"]["total"], row["flags"]) == ("ok", 170, [])


def test_speech_is_priced_by_its_characters_or_tokens_or_else_is_unknown(gpt, provider, stored):
    done = {"type": "speech.audio.done", "usage": {"input_tokens": 10, "output_tokens": 1000, "total_tokens": 1010}}
    provider.will(SPEECH, wire.sse([done]), SPEECH)
    ask = {"voice": "alloy", "input": "é" * 1000}
    assert gpt.audio.speech.create(model="tts-1", **ask).content == b"ID3" + SECRET.encode()
    gpt.audio.speech.create(model="gpt-4o-mini-tts", stream_format="sse", **ask)
    gpt.audio.speech.create(model="gpt-4o-mini-tts", **ask)
    by_character, by_token, unknown = costs(stored())
    assert by_character == ("tts-1", Decimal("0.015"), [])
    assert by_token == ("gpt-4o-mini-tts", Decimal("0.012006"), [])
    assert unknown[1] is None


def test_an_image_edit_is_priced_whole_or_streamed(gpt, provider, stored):
    done = {"type": "image_edit.completed", "b64_json": SECRET, "usage": IMAGE_USAGE}
    provider.will({"data": [{"b64_json": SECRET}], "usage": IMAGE_USAGE}, wire.sse([done]))
    gpt.images.edit(model="gpt-image-1", image=FILE, prompt=SECRET)
    list(gpt.images.edit(model="gpt-image-1", image=[FILE, FILE], prompt=SECRET, stream=True))
    assert costs(stored()) == [("gpt-image-1", Decimal("0.04295"), [])] * 2  # 10 x $5, 290 x $10, 1,000 x $40


def test_openais_batch_results_count_once_at_the_batch_price(gpt, provider, stored):
    bodies = [wire.chat(), wire.embeddings(), wire.embeddings()]
    results = [
        {"id": wire.new_id("batch_req_"), "custom_id": SECRET, "response": {"status_code": 200, "body": body}}
        for body in bodies
    ]
    provider.will(*[lines(*results, {"custom_id": SECRET, "error": {"message": SECRET}})] * 2)
    for _ in range(2):
        assert len(gpt.files.content("file-abc").text.splitlines()) == 4
    assert sorted(Decimal(row["cost"]) for row in stored()) == [Decimal("0.000012")] * 2 + [Decimal("0.000099")]


def test_anthropics_batch_results_are_dated_by_the_batchs_end(book, provider, stored):
    path = "/v1/messages/batches/msgbatch_1"
    batch = {"id": "msgbatch_1", "ended_at": ENDED_AT, "results_url": f"{provider.url}{path}/results"}
    result = {"custom_id": SECRET, "result": {"type": "succeeded", "message": wire.message()}}
    provider.will(batch, lines(result, {"custom_id": SECRET, "result": {"type": "expired"}}))
    client = book.track(sdks.claude(provider.url), provider="anthropic")
    with book.session("chat"):
        assert len(list(client.messages.batches.results("msgbatch_1"))) == 2
    [row] = stored()
    assert (Decimal(row["cost"]), row["timestamp"][:19], row["session_id"]) == (
        Decimal("0.000675"),
        ENDED_AT[:19],
        None,
    )


def test_geminis_batch_results_are_read_inline_and_from_a_file(book, provider, stored):
    output = {"inlinedResponses": {"inlinedResponses": [{"response": wire.gemini()}]}}
    batch = {
        "name": "batches/b1",
        "metadata": {"state": "BATCH_STATE_SUCCEEDED", "endTime": ENDED_AT, "output": output},
    }
    provider.will(batch, batch, lines({"key": SECRET, "response": wire.gemini()}))
    client = book.track(sdks.gemini(provider.url), provider="google")
    for _ in range(2):
        client.batches.get(name="batches/b1")
    client.files.download(file="files/batch-b1")
    assert [(row["tokens"]["total"], "batch" in json.dumps(row["price"])) for row in stored()] == [(1230, True)] * 2


def test_a_batch_larger_than_the_queue_is_not_cut_short(inbox, provider):
    book = Tokenbook(inbox.url, "key", max_queue=3)
    provider.will(lines(*({"custom_id": "", "response": {"body": wire.chat()}} for _ in range(50))))
    book.track(sdks.gpt(provider.url)).files.content("file-abc")
    assert book.flush()
    assert book.stats == Stats(sent=50, pending=0, dropped={})


def test_the_served_model_decides_the_price(book, provider, stored):
    provider.will(Reply(wire.response(model="prod"), headers={"x-ms-served-model": "gpt-4o-mini-2024-07-18"}))
    book.track(sdks.gpt(provider.url), provider="azure").responses.create(model="prod", input=SECRET)
    assert costs(stored()) == [("gpt-4o-mini-2024-07-18", Decimal("0.000123"), [])]


def test_a_writes_lifetime_is_read_from_the_headers(gpt, provider, stored):
    usage = {"prompt_tokens": 1200, "completion_tokens": 30, "prompt_tokens_details": {"cache_write_tokens": 1000}}
    for short, long in ((1000, 0), (0, 1000)):
        headers = {"Msh-Usage-Cache-Write-Tokens-5m": short, "Msh-Usage-Cache-Write-Tokens-1h": long}
        provider.will(Reply(wire.chat() | {"model": wire.CLAUDE, "usage": usage}, headers=headers))
        gpt.chat.completions.create(**sdks.ASK_GPT)
    rows = stored()
    assert [Decimal(row["cost"]) for row in rows] == [Decimal("0.0048"), Decimal("0.00705")]
    assert [(row["tokens"]["input"], "unread_usage" in row["flags"]) for row in rows] == [(1200, False)] * 2

"""Real SDKs, a loopback provider, a real server, and the figures that it stores."""

import json
import uuid
from dataclasses import dataclass
from decimal import Decimal

import openai
import pytest

from tests.client import sdks, wire
from tests.client.chats import CHATS
from tests.client.loopback import Reply
from tests.client.processes import run_python
from tests.client.sdks import ASK_CLAUDE, ASK_GPT, WAYS
from tests.events import RATES
from tests.server import Server
from tokenbook_client import Stats, Tokenbook

TOKENS = {"input": 1200, "uncached_input": 200, "cache_read": 1000, "output": 30, "total": 1230}
COST = Decimal("0.0009")  # 200 x $2, 1,000 x $0.20 and 30 x $10 a million
EMBEDDER, TITAN = "text-embedding-3-small", "amazon.titan-embed-text-v2:0"


@dataclass
class Tracked:
    server: Server
    book: Tokenbook
    ingest_key: str
    read_key: str

    def stored(self, **query):
        """Oldest first."""
        assert self.book.flush(60)
        return self.server.get(self.read_key, "requests", limit=1000, **query)["results"][::-1]


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    """A server of our own, since we price real models' names and restart it."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        prices = server.folder / "prices.json"
        models = (wire.GPT, wire.CLAUDE, wire.GEMINI, wire.BEDROCK, EMBEDDER, TITAN)
        prices.write_text(json.dumps(dict.fromkeys(models, RATES)))
        server.manage("load_prices", prices)
        ingest_key, read_key = server.keys("app")
        yield Tracked(server, Tokenbook(server.url, ingest_key), ingest_key, read_key)


@pytest.fixture
def book(tracked):
    return tracked.book


@pytest.fixture
def stored(tracked):
    """Puts the test's calls in a session of their own, and returns its requests."""
    session_id = uuid.uuid4().hex
    with tracked.book.session(session_id, user="ada"):
        yield lambda: tracked.stored(session_id=session_id)


def figures(request):
    return {name: request["tokens"][name] for name in TOKENS}, Decimal(request["cost"]), request["flags"]


@pytest.mark.parametrize("name", WAYS)
def test_every_way_of_calling_is_stored_with_the_right_figures(name, book, provider, stored):
    way = WAYS[name]
    provider.will(way.reply())
    way.run(book.track(way.client(provider.url), provider=way.provider))
    [request] = stored()
    assert figures(request) == (TOKENS, COST, [])
    assert (request["provider"], request["user"], request["status"]) == (way.provider, "ada", "ok")


@pytest.mark.parametrize("name", [name for name in WAYS if name.startswith(("openai ", "anthropic m", "google"))])
def test_what_an_untracked_sdk_returns_can_be_recorded(name, book, provider, stored):
    way = WAYS[name]
    provider.will(way.reply())
    result = way.call(client := way.client(provider.url))
    book.record(list(result) if "stream" in name else result)
    client.close()
    assert list(map(figures, stored())) == [(TOKENS, COST, [])]


def test_a_stream_that_did_not_ask_for_usage_is_priced(gpt, provider, stored):
    provider.will(wire.chat_stream())
    list(gpt.chat.completions.create(**ASK_GPT, stream=True))
    assert list(map(figures, stored())) == [(TOKENS, COST, [])]


def test_embeddings_are_priced(book, gpt, provider, stored):
    counted_in_header = Reply({"embedding": [0.5]}, headers={"X-Amzn-Bedrock-Input-Token-Count": "1200"})
    provider.will(wire.embeddings(), counted_in_header)
    gpt.embeddings.create(model=EMBEDDER, input=wire.SECRET)
    book.track(sdks.bedrock(provider.url)).invoke_model(modelId=TITAN, body="{}")["body"].read()
    assert [(row["model"], row["tokens"]["total"], Decimal(row["cost"]), row["flags"]) for row in stored()] == [
        (EMBEDDER, 1200, Decimal("0.0024"), []),
        (TITAN, 1200, Decimal("0.0024"), []),
    ]


def test_an_error_costs_nothing_and_an_abandoned_stream_is_unknown(gpt, provider, stored):
    provider.will(Reply({"error": {}}, 500), wire.sse(wire.chat_chunks()[:2]))
    with pytest.raises(openai.InternalServerError):
        gpt.chat.completions.create(**ASK_GPT)
    gpt.chat.completions.create(**ASK_GPT, stream=True).close()
    failed, abandoned = stored()
    assert (failed["status"], Decimal(failed["cost"])) == ("error", 0)
    assert (abandoned["status"], abandoned["cost"], abandoned["model"]) == ("incomplete", None, wire.GPT)


def test_a_call_both_tracked_and_recorded_counts_once(book, gpt, provider, stored):
    provider.will(wire.chat())
    book.record(gpt.chat.completions.create(**ASK_GPT))
    assert len(stored()) == 1


def test_a_background_response_gets_its_usage_when_retrieved(gpt, provider, stored):
    done = wire.response(background=True)
    provider.will(done | {"status": "queued", "usage": None}, done, done)
    started = gpt.responses.create(model=wire.GPT, input=wire.SECRET, background=True)
    for _ in range(2):
        gpt.responses.retrieve(started.id)
    assert list(map(figures, stored())) == [(TOKENS, COST, [])]


def test_a_batchs_results_keep_their_tier(book, stored):
    book.record({"custom_id": wire.SECRET, "result": {"type": "succeeded", "message": wire.message()}})
    book.record({"id": wire.new_id("batch_req_"), "custom_id": wire.SECRET, "response": {"body": wire.chat()}})
    assert [(row["tokens"]["total"], "batch" in json.dumps(row["price"])) for row in stored()] == [(1230, True)] * 2


def test_the_server_can_tell_a_changed_prompt_from_a_compaction(book, provider, stored):
    client = book.track(sdks.claude(provider.url))
    written = wire.CLAUDE_USAGE | {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 5000}
    for system in ("It is 9:00.", "It is 9:01.", "Summary"):
        if system == "Summary":
            book.compacted()
        provider.will(wire.message() | {"usage": written})
        client.messages.create(**ASK_CLAUDE, system=system)
    assert [request["cache"]["verdict"] for request in stored()] == ["cold_start", "prefix_changed", "cold_start"]


@pytest.mark.parametrize("name", ["chat stream", "responses", "gemini", "converse"])
def test_a_conversation_with_no_session_gets_one_and_each_call_counts_once(name, tracked, book, provider):
    chat, user = CHATS[name], uuid.uuid4().hex
    client = book.track(chat.client(provider.url))
    with book.session(user=user):
        chat.ask(client, provider, ["a question by itself"])
        chat.ask(client, provider, ["hi"])
        assert [row["session_id"] for row in tracked.stored(user=user)] == [None, None]
        chat.ask(client, provider, ["hi", "Fine.", "more"])
    alone, first, second = rows = tracked.stored(user=user)
    assert list(map(figures, rows)) == [(TOKENS, COST, [])] * 3
    assert alone["session_id"] is None
    assert first["session_id"].startswith("auto-")
    assert first["session_id"] == second["session_id"]
    assert first["cache"]["verdict"] == "cold_start" != second["cache"]["verdict"]


def test_the_example_app_runs(tracked, provider):
    provider.will(wire.chat_stream(), wire.chat_stream())
    app = run_python(
        "examples/chat.py",
        url=tracked.server.url,
        key=tracked.ingest_key,
        typed="Hello\n/forget\nAgain\n",
        OPENAI_BASE_URL=provider.url,
        OPENAI_API_KEY="key",
    )
    session_id = app.stdout.split()[1].rstrip(".")
    assert list(map(figures, tracked.stored(session_id=session_id))) == [(TOKENS, COST, [])] * 2


def test_a_server_killed_and_restarted_mid_run_loses_nothing(tracked, provider, stored):
    book = Tokenbook(tracked.server.url, tracked.ingest_key)
    client = book.track(sdks.bedrock(provider.url))  # Converse has no response id, so only ours prevent doubles
    for interruption in (book.flush, lambda: book.flush(0.005), tracked.server.kill, tracked.server.start):
        for _ in range(25):
            provider.will(wire.converse())
            client.converse(**sdks.CONVERSE)
        interruption()
    assert book.flush(60)
    assert book.stats == Stats(sent=100, pending=0, dropped={})
    assert list(map(figures, stored())) == [(TOKENS, COST, [])] * 100

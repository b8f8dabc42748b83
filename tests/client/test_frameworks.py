"""The real frameworks under `instrument`, all in one run of `frameworks_app.py`."""

import json
from types import SimpleNamespace

import pytest

from ingest.formats.bodies import read_body
from ingest.formats.normalize import normalize
from tests.client.loopback import Inbox
from tests.client.processes import run_python
from tests.client.wire import SECRET, AnyProvider

WAYS_OF_CALLING = {
    "langchain": 12,
    "langgraph": 6,
    "litellm": 9,
    "pydantic_ai": 9,
    "openai_agents": 3,
    "llama_index": 8,
    "tracked_langchain": 12,
}


@pytest.fixture(scope="module")
def app():
    with AnyProvider() as provider, Inbox() as inbox:
        done = run_python("-m", "tests.client.frameworks_app", url=inbox.url, PROVIDER=provider.url)
    printed = json.loads(done.stdout.splitlines()[-1])
    return SimpleNamespace(**printed, log=done.stderr, events=inbox.events, requests=provider.requests)


def events_of(app, way):
    return [event for event in app.events if event["tags"]["way"] == way]


def counts(event):
    tokens = normalize(read_body(event.get("stream") or [event["response"]]).usage).tokens
    return event["status"], tokens.uncached_input, tokens.cache_read, tokens.output


def test_no_call_fails_or_is_missed_and_no_text_leaves(app):
    assert app.problems == []
    assert "Tokenbook" not in app.log
    assert len(app.events) == len(app.requests)
    assert SECRET not in json.dumps(app.events)


@pytest.mark.parametrize("framework", WAYS_OF_CALLING)
def test_each_call_is_reported_once_with_its_counts(framework, app):
    ways = [way for way in app.ways if way.startswith(framework)]
    assert len(ways) == WAYS_OF_CALLING[framework]
    for way in ways:
        assert list(map(counts, events_of(app, way))) == [("ok", 200, 1000, 30)], way
        assert events_of(app, way)[0].get("streamed") or "stream" not in way, way


@pytest.mark.parametrize(
    ("way", "session", "thread"),
    [
        *[(way, "42", "agent") for way in ("invoke", "ainvoke", "stream", "astream")],
        ("subgraph", "42", "researcher/agent"),
        ("named session", "mine", None),
    ],
)
def test_langgraphs_thread_is_the_session(way, session, thread, app):
    [event] = events_of(app, f"langgraph {way}")
    assert (event["session_id"], event.get("thread")) == (session, thread)

"""The client's fingerprints, as the server compares them."""

import json
import re
from hashlib import sha256
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.cache.prompts import Change, Comparison, compare, start_of
from ingest.calls.event import MAX_NAME
from tests.client import wire
from tests.client.chats import CHATS, MARKER
from tokenbook_client.capture.fingerprint import HashedPrompt
from tokenbook_client.capture.prompt import read_prompt

UNCHANGED = Comparison((), compared=True, whole=True)


def fingerprint(request, key=b"key", response_id=""):
    return json.dumps(HashedPrompt(read_prompt(request), key).fingerprint(response_id))


def compared(before, after):
    return compare(fingerprint(before), fingerprint(after))


def chat(length, edited=None):
    texts = ["edited" if n == edited else str(n) for n in range(1, length + 1)]
    return {"messages": [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]}


@pytest.mark.parametrize("name", [name for name in CHATS if "stream" not in name])
def test_each_change_is_located_through_each_sdk(name, book, provider, sent):
    way = CHATS[name]
    client = book.track(way.client(provider.url))
    texts = [f"{wire.SECRET} {n}" for n in range(1, 46)]
    edited = [*texts[:6], "edited", *texts[7:]]
    with book.session("s"):
        way.ask(client, provider, texts[:1])
        way.ask(client, provider, texts[:3])
        way.ask(client, provider, texts[:39])
        way.ask(client, provider, edited[:41])
        way.ask(client, provider, edited[:43], system="Other.")
        way.ask(client, provider, edited[:45], system="Other.", tools=["book", "find"])
        way.ask(client, provider, edited[:45], system="Other.", tools=["book", "find", "pay"])
    prints = [json.dumps(event["fingerprint"]) for event in sent()]
    results = list(map(compare, prints, prints[1:]))
    offset = 1 if name == "chat" else 0  # its system prompt is message 1
    assert results[:2] == [UNCHANGED] * 2
    assert [result.changes for result in results[2:]] == [
        (Change("history", "changed", 39 + offset, 41 + offset, 7 + offset, 7 + offset),),
        (Change("system"),),
        (Change("tools", "reordered", 2, 2),),
        (Change("tools", "changed", 2, 3),),
    ]
    assert wire.SECRET not in json.dumps(sent())


@settings(max_examples=60)
@given(st.data(), st.integers(1, 700), st.integers(0, 7))
def test_an_edit_is_found_within_a_small_range(data, length, added):
    edited = data.draw(st.integers(1, length))
    (change,) = compared(chat(length), chat(length + added, edited)).changes
    assert change.earliest <= edited <= change.latest
    assert change.latest - change.earliest <= (0 if length + added <= 48 else (length + added) / 24)


@pytest.mark.parametrize("length", [1, 47, 49, 97, 1001])
def test_a_turn_with_many_tool_results_is_known_to_extend_the_one_before(length):
    results = [{"role": "tool", "content": str(n)} for n in range(70)]
    assert compared(chat(length), {"messages": chat(length + 1)["messages"] + results}) == UNCHANGED


def test_what_was_not_compared_is_not_called_unchanged():
    result = compared(chat(201), chat(301, edited=201))
    assert not result.unchanged


@pytest.mark.parametrize("length", [0, 1, 48, 96, 3000, 24_577])
def test_the_size_is_bounded(length):
    request = {"input": chat(length)["messages"], "tools": [{"name": str(n)} for n in range(min(length, 500))]}
    parts = json.loads(fingerprint(request, response_id="resp_1"))
    assert max(map(len, parts.values())) <= MAX_NAME
    assert len(json.dumps(parts, separators=(",", ":"))) <= 270


def test_a_new_last_message_and_a_shorter_history_are_named():
    assert compared(chat(5), chat(5, edited=5)).changes == (Change("history", "last_message", 5, 5, 5, 5),)
    assert compared(chat(5), chat(5, edited=4)).changes == (Change("history", "changed", 5, 5, 4, 4),)
    assert compared(chat(9), chat(3)).changes == (Change("history", "shortened", 9, 3),)


def user(content):
    return {"messages": [{"role": "user", "content": content}]}


def tool(schema):
    return user("x") | {"tools": [{"name": "t", "input_schema": schema}]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (user("x"), {"messages": [{"content": [{"text": "x", "type": "text", "citations": None}], "role": "user"}]}),
        (user("x"), user([{"type": "text", "text": "x", "prompt_cache_breakpoint": {"mode": "explicit"}}])),
        (user("x"), user("x") | MARKER | {"temperature": 1, "stream": True, "tools": [], "metadata": {"a": 1}}),
        (
            user([{"type": "tool_result", "content": "x", **MARKER}]),
            user([{"type": "tool_result", "content": [{"type": "text", "text": "x"}]}]),
        ),
        (tool({"a": 1}), user("x") | {"tools": [{"input_schema": {"a": 1}, "name": "t"}]}),
        (user("lone \ud800"), user("lone \ud800")),
        ({"prompt": "x"}, {"prompt": "x"}),
        ({"message": "a"}, {"chat_history": [{"role": "USER", "message": "a"}], "message": "c"}),
    ],
)
def test_another_spelling_is_no_change(before, after):
    assert compared(before, after) == UNCHANGED


@pytest.mark.parametrize(
    ("before", "after", "part", "kind"),
    [
        (tool({"a": 1, "b": 2}), tool({"b": 2, "a": 1}), "tools", "reordered"),
        (tool({"cache_control": 1}), tool({"cache_control": 2}), "tools", "changed"),
        (user("x"), tool({}), "tools", "changed"),
        ({"tools": [{"googleSearch": {}}]}, {"tools": [{"codeExecution": {}}]}, "tools", "changed"),
        (user("x"), user("x") | {"system": "s"}, "system", "changed"),
        (user("x"), {"messages": [{"role": "developer", "content": "s"}, *user("x")["messages"]]}, "system", "changed"),
        ({"prompt": {"id": "p", "version": "1"}}, {"prompt": {"id": "p", "version": "2"}}, "system", "changed"),
        (user("x"), user("x") | {"thinking": {"type": "adaptive"}}, "settings", "changed"),
        (user("x"), user("x") | {"toolConfig": {"toolChoice": {"any": {}}}}, "settings", "changed"),
        (user("x"), user("x") | {"generationConfig": {"thinkingConfig": {"thinkingBudget": 0}}}, "settings", "changed"),
        (user("x"), user("x "), "history", "last_message"),
        ({"inputText": "a"}, {"inputText": "b"}, "history", "last_message"),
    ],
)
def test_what_a_cache_would_notice_is_a_change(before, after, part, kind):
    assert [(change.part, change.kind) for change in compared(before, after).changes] == [(part, kind)]


def test_history_that_the_provider_holds_is_unchanged_if_the_calls_are_linked():
    opening = [{"role": "system", "content": "s"}, {"role": "user", "content": "a"}]
    first = fingerprint({"input": opening}, response_id="resp_1")
    assert compare(first, fingerprint({"input": "b", "previous_response_id": "resp_1"})) == UNCHANGED
    assert compare(first, fingerprint({"input": "b", "previous_response_id": "resp_0"})) == Comparison(compared=True)
    assert compared({"input": "a", "conversation": "c"}, {"input": "b", "conversation": {"id": "c"}}) == UNCHANGED


def test_an_unknown_format_is_not_called_unchanged():
    assert compared({"question": "a"}, {"question": "b"}) == Comparison(compared=True)


def test_another_key_or_scheme_says_nothing():
    ours, theirs = fingerprint(chat(3)), fingerprint(chat(3), b"other key")
    assert not set(re.findall(r"[\w-]{4,}", ours)) & set(re.findall(r"[\w-]{4,}", theirs)) - {"tb2_history"}
    for other in (theirs, '{"system":"a","tools":"b","first_message":"c"}', '{"tb2":"mine"}', ""):
        assert compare(ours, other) == compare(other, ours) == Comparison()


def test_hand_made_parts_are_compared_by_name():
    assert compare('{"a":"1","b":"2"}', '{"b":"3","c":"4"}').changes == (Change("a"), Change("b"), Change("c"))
    assert compare('{"a":"1"}', '{"a":"1"}') == Comparison(compared=True)


@pytest.mark.parametrize("history", ["", "x", "abcdef.0.0.999999999.5.ab", "abcdef.0.0.3.9."])
def test_a_damaged_history_is_not_compared(history):
    whole = fingerprint(chat(3))
    assert compare(whole, json.dumps(json.loads(whole) | {"tb2_history": history})) == Comparison(compared=True)


def test_calls_share_a_start_whatever_they_ask():
    one, other, longer = (
        start_of(fingerprint({"messages": [{"role": "system", "content": system}, {"role": "user", "content": asked}]}))
        for system, asked in [("s" * 9000, "a" * 1000), ("s" * 9000, "b" * 9000), ("s" * 9001, "a" * 1000)]
    )
    assert one.key == other.key != longer.key
    assert (one.share, other.share) == (0.89, 0.5)
    assert start_of('{"system":"a","first_message":"b"}') == start_of('{"system":"a","first_message":"c"}')
    assert start_of("") is start_of('{"mine":"a"}') is None


def test_the_documented_example():
    page = (Path(__file__).parents[2] / "docs/fingerprint.md").read_text()
    request, expected = map(json.loads, re.findall(r"```json\n(.*?)```", page, re.DOTALL))
    key = sha256(b"fingerprint:example-key").digest()
    assert json.loads(fingerprint(request, key)) == expected

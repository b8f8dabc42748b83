"""Sessions that the client makes by itself."""

import os
import tracemalloc

import openai
import pytest

from tests.client import sdks, wire
from tests.client.chats import CHATS
from tests.client.loopback import Reply
from tokenbook_client.capture import conversations
from tokenbook_client.capture.events import response_id
from tokenbook_client.capture.fingerprint import HashedPrompt
from tokenbook_client.capture.prompt import read_prompt
from tokenbook_client.capture.replies import signs_of_messages


@pytest.fixture
def sessions(sent):
    """A letter for each call's session, in the order of the calls, or `-` for none."""

    def sessions():
        calls = {event.get("request_id") or response_id(event): event.get("session_id") for event in sent()}
        names = list(dict.fromkeys(filter(None, calls.values())))
        return "".join("abcdefgh"[names.index(name)] if name else "-" for name in calls.values())

    return sessions


@pytest.fixture
def ask(gpt, provider):
    return lambda *texts, **more: CHATS["chat"].ask(gpt, provider, texts, **more)


@pytest.mark.parametrize("name", CHATS)
def test_conversations_with_one_opening_are_told_apart_by_their_replies(name, book, provider, sessions):
    chat = CHATS[name]
    client = book.track(chat.client(provider.url))
    ada, bob = 'Hello,\n"Ada" – 你好!', "Hello, Bob!"
    for texts, answer in [
        (["hi"], ada),
        (["hi"], bob),
        (["hi"], "Hello, whoever left."),
        (["hi", bob, "help"], "With what?"),
        (["hi", ada, "help"], "With what?"),
        (["hi", ada, "help", "With what?", "tax"], "No."),
        (["hi", bob, "help", "With what?", "tax"], "No."),
    ]:
        chat.ask(client, provider, texts, answer)
    assert sessions() == "ab-baab"


def test_calls_that_only_share_a_start_get_no_session(ask, sessions, sent):
    for question in ("one", "two", "two"):
        ask(question)
        ask("example", "its answer", question)
    assert sessions() == "------"
    assert len(sent()) == 6


def test_the_first_call_is_reported_again_with_nothing_but_its_session(ask, sent):
    ask("hi")
    ask("hi", "Fine.", "more")
    ask("hi", "Fine.", "more", "Fine.", "again")
    first, again, *rest = sent()
    assert again == first | {"session_id": rest[0]["session_id"]}
    assert len(rest) == 2


def test_openings_that_cannot_be_told_apart_are_left_out(ask, sessions):
    ask("hi")
    ask("hi")
    for topic in ("tax", "law"):
        ask("hi", "Fine.", topic)
    for topic in ("tax", "law"):
        ask("hi", "Fine.", topic, "Fine.", "more")
    assert sessions() == "--abab"


def test_the_same_conversation_held_twice_is_two_sessions(ask, sessions):
    for _ in range(2):
        for length in (1, 3, 5):
            ask(*["hi", "Fine.", "a", "Fine.", "b"][:length])
    assert sessions() == "aaabbb"


def test_users_are_never_joined(book, ask, sessions):
    for user, texts in [("ada", ["hi"]), ("bob", ["hi", "Fine.", "x"]), ("ada", ["hi", "Fine.", "y"])]:
        with book.session(user=user):
            ask(*texts)
    assert sessions() == "a-a"


def test_the_apps_own_session_stands(book, ask, sent):
    ask("hi")
    with book.session("mine"):
        ask("hi", "Fine.", "more")
    assert [event.get("session_id") for event in sent()] == [None, "mine"]


def test_a_changed_system_prompt_or_tool_stays_in_the_session(ask, sessions):
    ask("hi", system="It is 9:00.")
    ask("hi", "Fine.", "a", system="It is 9:01.")
    ask("hi", "Fine.", "a", "Fine.", "b", system="It is 9:02.", tools=["other"])
    assert sessions() == "aaa"


def test_a_guard_that_reads_the_same_history_has_a_session_of_its_own(ask, sessions):
    for length in (1, 3, 5):
        texts = ["hi", "Fine.", "a", "Fine.", "b"][:length]
        ask(*texts, system="Is this safe?", answer="safe")
        ask(*texts)
    assert sessions() == "ababab"


def test_a_fork_is_a_conversation_of_its_own(ask, sessions):
    ask("read this")
    ask("read this", "Fine.", "a")
    ask("read this", "Fine.", "b")
    ask("read this", "Fine.", "b", "Fine.", "c")
    assert sessions() == "aabb"


def test_retries_and_regenerated_answers_stay_in_the_session(gpt, provider, ask, sessions):
    ask("hi")
    provider.will(Reply({"error": {}}, 500))
    with pytest.raises(openai.InternalServerError):
        gpt.chat.completions.create(**CHATS["chat"].request("Be brief.", ("find", "book"), ["hi", "Fine.", "a"]))
    ask("hi", "Fine.", "a", answer="One.")
    ask("hi", "Fine.", "a", answer="Two.")
    ask("hi", "Fine.", "a", "One.", "b")
    assert sessions() == "aaaaa"


def test_an_edited_reply_is_followed_only_while_every_opening_is_seen_here(ask, sessions):
    ask("hi")
    ask("hi", "edited", "a")
    ask("began in another process", "x", "y")
    ask("hello")
    ask("hello", "what another process heard", "a")
    assert sessions() == "aa---"


def essay(topic):
    return f"All about {topic}. " * 20


def test_a_sliding_window_is_followed_by_its_long_replies(ask, sessions):
    histories = {"ada": [], "bob": []}
    for n in range(5):
        for user, texts in histories.items():
            texts += [f"{user} asks {n}", essay(f"{user} {n}")]
            ask(*texts[-4:-1], answer=texts[-1])
    assert sessions() == "ab" * 5


def test_a_stock_reply_joins_nothing(ask, sessions):
    ask("hi", answer=essay("us"))
    ask("hello", essay("us"), "a", answer=essay("what we cannot do"))
    ask("x", "y", "z", answer=essay("what we cannot do"))
    ask("elsewhere", essay("what we cannot do"), "why", answer="No.")
    ask("somewhere", "No.", "why")
    assert sessions() == "-----"


def test_a_compaction_can_be_marked_with_no_session(book, ask, sent):
    ask("hi", "Fine.", "a", answer=essay("a"))
    book.compacted()
    ask("summary", essay("a"), "b")
    ask("summary", essay("a"), "b", "Fine.", "c")
    assert [(bool(event.get("session_id")), event.get("compacted")) for event in sent()[1:]] == [
        (True, None),
        (True, True),
        (True, None),
    ]


def test_turns_made_by_other_processes_may_lie_between(ask, sessions):
    ask("hi")
    ask("hi", "Fine.", "a", "elsewhere", "b", "elsewhere", "c")
    assert sessions() == "aa"


def test_tool_calls_tell_conversations_apart(book, provider, sessions):
    claude = book.track(sdks.claude(provider.url))
    uses = [{"type": "tool_use", "id": f"toolu_{n}", "name": "find", "input": {}} for n in (1, 2)]
    provider.will(*(wire.message() | {"content": [use]} for use in uses), wire.message(), wire.message())
    replies = [claude.messages.create(**sdks.ASK_CLAUDE) for _ in uses]
    for reply in reversed(replies):
        result = {"type": "tool_result", "tool_use_id": reply.content[0].id, "content": "found"}
        more = [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]
        claude.messages.create(**sdks.ASK_CLAUDE | {"messages": wire.MESSAGES + more})
    assert sessions() == "abba"


@pytest.mark.parametrize(
    ("client", "create", "reply", "field"),
    [
        (sdks.gpt, lambda client: client.responses.create, wire.response, "previous_response_id"),
        (sdks.gemini, lambda client: client.interactions.create, wire.interaction, "previous_interaction_id"),
    ],
)
def test_a_chain_of_stored_responses_is_a_session(client, create, reply, field, book, provider, sessions):
    client = book.track(client(provider.url))

    def ask(previous=None, text="hi"):
        provider.will(reply())
        return create(client)(model="m", input=text, **({field: previous} if previous else {})).id

    one, other = ask(), ask()
    ask(ask(one))
    ask(other)
    ask(ask(one, "a fork"))
    ask("made elsewhere")
    assert sessions() == "abaabcc-"


@pytest.mark.parametrize("conversation", ["conv_1", {"id": "conv_1"}])
def test_a_conversation_id_is_the_session(conversation, gpt, provider, sent):
    provider.will(wire.response())
    gpt.responses.create(model="m", input="hi", conversation=conversation)
    assert sent()[0]["session_id"] == "conv_1"


def test_a_forked_child_does_not_continue_its_parents_calls(ask, sessions, monkeypatch, book):
    ask("hi")
    assert book.flush()
    monkeypatch.setattr(os, "getpid", lambda: -1)
    ask("hi", "Fine.", "a")
    assert sessions() == "--"


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(conversations, "MAX_BYTES", 300_000)
    seen = conversations.Conversations(lambda event: None)
    tracemalloc.start()
    for n in range(2000):
        hashed = HashedPrompt(read_prompt({"input": f"question {n % 900 or 'again'}"}), b"key")
        reply = signs_of_messages([{"text": f"{n} " * 100, "id": wire.new_id("call_")}])
        seen.session_of({"response": wire.chat() | {"choices": []}, "user": f"user {n}"}, hashed, reply)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 330_000

import asyncio
import contextvars

from tests.client import sdks, wire
from tests.client.sdks import ASK_GPT


def labels(event):
    return {key: event[key] for key in ("session_id", "thread", "user", "tags", "compacted") if key in event}


def test_sessions_nest_and_end(book, sent):
    with book.session("chat", user=7, thread="main", tags={"team": "a", "step": 1}):
        with book.session(thread="helper", tags={"step": 2}):
            book.record(wire.chat())
        with book.session("other"):
            book.record(wire.chat(), user="bo")
    book.record(wire.chat())

    assert list(map(labels, sent())) == [
        {"session_id": "chat", "thread": "helper", "user": "7", "tags": {"team": "a", "step": "2"}},
        {"session_id": "other", "user": "bo", "tags": {"team": "a", "step": "1"}},
        {},
    ]


def test_a_stream_belongs_to_the_session_it_began_in(book, gpt, provider, sent):
    provider.will(wire.chat_stream())
    with book.session("began"):
        stream = gpt.chat.completions.create(**ASK_GPT, stream=True)
    with book.session("ended"):
        list(stream)
    assert sent()[0]["session_id"] == "began"


def test_concurrent_tasks_keep_their_own_sessions(book, provider, sent):
    async def chat(client, name):
        with book.session(name):
            await asyncio.sleep(0)
            await client.chat.completions.create(**ASK_GPT | {"model": name})

    async def both():
        client = book.track(sdks.async_gpt(provider.url))
        await asyncio.gather(chat(client, "a"), chat(client, "b"))

    provider.will(wire.chat(), wire.chat())
    asyncio.run(both())
    assert {event["model"]: event["session_id"] for event in sent()} == {"a": "a", "b": "b"}


def test_compacted_marks_the_next_call_of_its_own_session_and_thread(book, sent):
    with book.session("chat"):
        book.compacted()
    for session, thread in [("other", None), ("chat", "helper"), ("chat", None), ("chat", None)]:
        with book.session(session, thread=thread):
            book.record(wire.chat())
    assert [event.get("compacted") for event in sent()] == [None, None, True, None]


def test_a_session_may_end_in_another_context_than_it_began_in(book, sent):
    def steps():
        with book.session("chat"):
            yield book.record(wire.chat())

    running = steps()
    for _ in range(2):
        contextvars.copy_context().run(next, running, None)
    book.record(wire.chat())
    assert list(map(labels, sent())) == [{"session_id": "chat"}, {}]


def test_too_many_tags_do_not_cost_the_event(book, sent):
    book.record(wire.chat(), tags=dict.fromkeys(range(60), "x"))
    assert len(sent()[0]["tags"]) == 50


def test_unfit_labels_are_shortened_and_stay_distinct(book, sent):
    for session in ("x" * 500 + "a", "x" * 500 + "b", "nul\0", "nul\ud800"):
        book.record(wire.chat(), session_id=session)
    sessions = {event["session_id"] for event in sent()}
    assert len(sessions) == 4
    assert all(len(session) <= 200 and session.isprintable() for session in sessions)

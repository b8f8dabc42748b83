import asyncio
import contextvars
import io
from types import SimpleNamespace
from wsgiref.util import FileWrapper

import httpx2
import pytest

from tests.client import wire
from tokenbook_client import ASGIMiddleware, WSGIMiddleware


def test_wsgi_labels_a_streamed_body_to_its_close_and_no_further(book, sent):
    def app(environ, start_response):
        start_response("200 OK", [])
        try:
            with book.session(tags={"step": "draft"}):
                yield b"one"
                book.record(wire.chat())
                yield b"two"
        finally:
            book.record(wire.chat())

    body = WSGIMiddleware(app)({"HTTP_X_SESSION_ID": "chat", "REMOTE_USER": "ada"}, lambda *_: None)
    parts = iter(body)
    assert [next(parts), next(parts)] == [b"one", b"two"]
    book.record(wire.chat())
    body.close()

    assert [(event.get("session_id"), event.get("user"), event.get("tags")) for event in sent()] == [
        ("chat", "ada", {"step": "draft"}),
        (None, None, None),
        ("chat", "ada", None),
    ]


@pytest.mark.parametrize("body", [[b"page"], FileWrapper(io.BytesIO())])
def test_wsgi_leaves_lists_and_files_for_the_server_to_optimize(body):
    assert WSGIMiddleware(lambda *_: body)({"wsgi.file_wrapper": FileWrapper}, None) is body


def test_a_broken_identify_costs_only_the_labels(book, inbox, caplog):
    def app(*_):
        book.record(wire.chat())
        return [b"page"]

    assert WSGIMiddleware(app, identify=lambda environ: environ["missing"])({}, None) == [b"page"]
    assert book.flush()
    assert len(inbox.events) == 1
    assert "KeyError" in caplog.text


@pytest.mark.parametrize("resumed_in", ["receive", "send"])
def test_the_next_request_on_a_connection_inherits_no_labels(resumed_in, book, sent):
    """uvicorn starts it in the context in which it last resumed reading."""
    contexts = {}

    async def receive():
        contexts["receive"] = contextvars.copy_context()

    async def send(message):
        contexts["send"] = contextvars.copy_context()

    @ASGIMiddleware
    async def app(scope, receive, send):
        with book.session(user=scope.get("name")):
            await receive()
            await send({})
            book.record(wire.chat())

    asyncio.run(app({"type": "http", "headers": [(b"x-session-id", b"chat")], "name": "ada"}, receive, send))
    contexts[resumed_in].run(asyncio.run, app({"type": "http"}, receive, send))
    assert [(event.get("session_id"), event.get("user")) for event in sent()] == [("chat", "ada"), (None, None)]


def test_asgi_labels_concurrent_streams_with_what_inner_layers_learn(book, sent):
    async def app(scope, receive, send):
        scope["route"] = SimpleNamespace(path="/chat")
        scope["user"] = SimpleNamespace(is_authenticated=True, display_name="ada")
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await asyncio.sleep(0)
        book.record(wire.chat(), model=scope["path"][1:])
        await send({"type": "http.response.body", "body": b"done"})

    async def visit():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(ASGIMiddleware(app))) as client:
            await asyncio.gather(*(client.get(f"http://127.0.0.1/{n}", headers={"X-Session-Id": n}) for n in "ab"))

    asyncio.run(visit())
    assert {event["model"]: event["session_id"] for event in sent()} == {"a": "a", "b": "b"}
    assert {(event["user"], event["tags"]["route"]) for event in sent()} == {("ada", "/chat")}

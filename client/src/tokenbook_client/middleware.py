"""ASGI and WSGI middleware that labels the LLM calls made while a request is served."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, MutableMapping
from functools import partial
from typing import Any

from .delivery import exits
from .labels import Labels, StreamLabels, applied, with_present_labels

Request = MutableMapping[str, Any]
Identify = Callable[[Request], Labels | None]


def identify_asgi(scope: Request) -> Labels:
    """The X-Session-Id header, and the user and route where the framework names them as Starlette does."""
    user = scope.get("user")
    return {
        "session_id": dict(scope.get("headers", ())).get(b"x-session-id", b"").decode("latin-1"),
        "user": getattr(user, "display_name", None) if getattr(user, "is_authenticated", False) else None,
        "tags": {"route": getattr(scope.get("route"), "path", None)},
    }


def identify_wsgi(environ: Request) -> Labels:
    return {"session_id": environ.get("HTTP_X_SESSION_ID"), "user": environ.get("REMOTE_USER")}


class ASGIMiddleware:
    """`identify(scope)` returns any of `session_id`, `thread`, `user` and `tags`."""

    def __init__(self, app: Callable[..., Awaitable[None]], identify: Identify = identify_asgi) -> None:
        self.app = app
        self.identify = identify

    async def __call__(self, scope: Request, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, partial(_send_after_events, send))
            return
        # Inside these a server may resume its connection, whose next request would inherit this one's labels.
        receive, send = with_present_labels(receive), with_present_labels(send)
        with applied(lambda: self.identify(scope)):
            await self.app(scope, receive, send)


async def _send_after_events(send: Any, message: Request) -> None:
    """The server may end the process as soon as it hears that the app has shut down."""
    if message["type"].startswith("lifespan.shutdown."):
        exits.drain_all()
    await send(message)


class WSGIMiddleware:
    """`identify(environ)` returns any of `session_id`, `thread`, `user` and `tags`."""

    def __init__(self, app: Callable[..., Iterable[bytes]], identify: Identify = identify_wsgi) -> None:
        self.app = app
        self.identify = identify

    def __call__(self, environ: Request, start_response: Any) -> Iterable[bytes]:
        with applied(lambda: self.identify(environ)):
            body = self.app(environ, start_response)
            # Servers treat lists and files specially, and neither runs any of the app's code.
            if isinstance(body, list | tuple) or type(body) is environ.get("wsgi.file_wrapper"):
                return body
            return _LabelledBody(body)


class _LabelledBody:
    def __init__(self, body: Iterable[bytes]) -> None:
        self._body = body
        self._labels = StreamLabels()

    def __iter__(self) -> Iterator[bytes]:
        return self._labels.through(self._body)

    def close(self) -> None:
        if close := getattr(self._body, "close", None):
            with self._labels.resumed():
                close()

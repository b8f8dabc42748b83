"""Wraps the transports of an httpx or httpx2 client.

A transport sees every attempt, and also the failed connections that event hooks miss. Wrapping those that the
client already has keeps its proxies, certificates and pools.
"""

import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ..capture.call import TrackedCall
from ..capture.tracker import Tracker
from ..safety import never_raises
from . import endpoints
from .taps import tap

# What a provider answers if it knows no stream_options, or if the body was signed before we changed it.
_REFUSALS = (400, 401, 403, 422)


def library_of(client: object) -> ModuleType | None:
    loaded = filter(None, map(sys.modules.get, ("httpx2", "httpx")))
    return next((library for library in loaded if isinstance(client, library.Client | library.AsyncClient)), None)


def attach(client: Any, tracker: Tracker, provider: str | None) -> Any:
    """Returns the client. If it is tracked already, nothing changes."""

    def wrapped(transport: Any) -> Any:
        return transport and Transport(transport, library_of(client), tracker, provider)

    if isinstance(client._transport, Transport) and tracker in client._transport.trackers:
        return client
    client._transport = wrapped(client._transport)
    client._mounts = {pattern: wrapped(transport) for pattern, transport in client._mounts.items()}
    if make := getattr(client, "_inner_client_cls", None):  # google-genai sends through one client per event loop
        client._inner_client_cls = lambda **options: attach(make(**options), tracker, provider)
        for inner in list(client._loop_clients.values()):
            attach(inner, tracker, provider)
    return client


@dataclass
class _Attempt:
    call: TrackedCall
    request: Any
    asked: tuple[str, str] | None = None  # the host and model, if `request` is ours and asks for usage


class Transport:
    def __init__(self, inner: Any, library: Any, tracker: Tracker, provider: str | None) -> None:
        self.inner, self.library, self.tracker, self.provider = inner, library, tracker, provider
        self.trackers: list[Tracker] = [tracker, *(inner.trackers if isinstance(inner, Transport) else ())]
        self._never_ask: set[tuple[str, str]] = set()

    def handle_request(self, request: Any) -> Any:
        if not (attempt := self._begin(request)):
            return self.inner.handle_request(request)
        try:
            response = self.inner.handle_request(attempt.request)
            if attempt.asked and response.status_code in _REFUSALS:
                response.close()
                response = self._sent_unchanged(attempt, self.inner.handle_request(request))
        except BaseException as error:
            attempt.call.unanswered(error, self.library.ReadTimeout)
            raise
        tap(response, attempt.call, self.library, hide_usage=bool(attempt.asked))
        return response

    async def handle_async_request(self, request: Any) -> Any:
        if not (attempt := self._begin(request)):
            return await self.inner.handle_async_request(request)
        try:
            response = await self.inner.handle_async_request(attempt.request)
            if attempt.asked and response.status_code in _REFUSALS:
                await response.aclose()
                response = self._sent_unchanged(attempt, await self.inner.handle_async_request(request))
        except BaseException as error:
            attempt.call.unanswered(error, self.library.ReadTimeout)
            raise
        tap(response, attempt.call, self.library, hide_usage=bool(attempt.asked))
        return response

    @never_raises
    def _begin(self, request: Any) -> _Attempt | None:
        url, body = request.url, getattr(request, "_content", b"")
        if request.method == "GET" and endpoints.is_stored_response(url.path):
            return _Attempt(self.tracker.begin_poll(str(url), self.provider), request)
        if request.method != "POST" or not endpoints.is_model_call(url.path, body):
            return None
        asked = None
        model, asking_body = endpoints.asking_for_usage(url.host, url.path, body) or ("", b"")
        if asking_body and (url.host, model) not in self._never_ask:
            asked, request = (url.host, model), self._with_body(request, asking_body)
        return _Attempt(self.tracker.begin(str(url), body, self.provider), request, asked)

    def _with_body(self, request: Any, body: bytes) -> Any:
        headers = request.headers.copy()
        headers["Content-Length"] = str(len(body))
        headers.pop("Transfer-Encoding", None)
        return self.library.Request("POST", request.url, headers=headers, content=body, extensions=request.extensions)

    def _sent_unchanged(self, attempt: _Attempt, response: Any) -> Any:
        if attempt.asked and response.is_success:  # so it was our change that was refused
            self._never_ask.add(attempt.asked)
        attempt.asked = None
        return response

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "inner"), name)

    def __enter__(self) -> "Transport":
        self.inner.__enter__()
        return self

    def __exit__(self, *details: Any) -> None:
        self.inner.__exit__(*details)

    async def __aenter__(self) -> "Transport":
        await self.inner.__aenter__()
        return self

    async def __aexit__(self, *details: Any) -> None:
        await self.inner.__aexit__(*details)

"""Wraps the transport that an httpx or httpx2 client picks for a model call.

A transport sees every attempt, and also the failed connections and streamed bytes that event hooks miss. Wrapping the
one that the client picked keeps its proxies, certificates and pools, and works for LiteLLM's aiohttp transport too.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..capture.call import TrackedCall
from . import endpoints
from .changes import tolerating_changes
from .httpx_responses import tap
from .patches import Hook
from .watcher import Watcher, sending

# What a provider answers if it knows no stream_options, or if the body was signed before we changed it.
_REFUSALS = (400, 401, 403, 422)


def _transport_for_url(module: str, watcher: Watcher, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    transport = original(*args, **kwargs)
    with tolerating_changes(module):
        [url] = (*args, *kwargs.values())
        if endpoints.may_bear_on_cost(url.path):
            return _Transport(transport, sys.modules[module], watcher)
    return transport


HOOKS = [
    Hook(module, class_name, "_transport_for_url", partial(_transport_for_url, module))
    for module in ("httpx", "httpx2")
    for class_name in ("Client", "AsyncClient")
]


@dataclass
class _Attempt:
    call: TrackedCall
    request: Any
    asked: tuple[str, str] | None = None  # the host and model, if `request` is ours and asks for usage


class _Transport:
    def __init__(self, inner: Any, library: Any, watcher: Watcher) -> None:
        self._inner, self._library, self._watcher = inner, library, watcher

    def handle_request(self, request: Any) -> Any:
        attempt = self._begin(request)
        if not attempt:
            return self._inner.handle_request(request)
        with sending(attempt.call):
            response = self._inner.handle_request(attempt.request)
            if attempt.asked and response.status_code in _REFUSALS:
                response.close()
                response = self._sent_unchanged(attempt, self._inner.handle_request(request))
        return self._tapped(response, attempt)

    async def handle_async_request(self, request: Any) -> Any:
        attempt = self._begin(request)
        if not attempt:
            return await self._inner.handle_async_request(request)
        with sending(attempt.call):
            response = await self._inner.handle_async_request(attempt.request)
            if attempt.asked and response.status_code in _REFUSALS:
                await response.aclose()
                response = self._sent_unchanged(attempt, await self._inner.handle_async_request(request))
        return self._tapped(response, attempt)

    def _begin(self, request: Any) -> _Attempt | None:
        attempt = None
        with tolerating_changes(self._library.__name__):
            body = self._body(request)
            if call := self._watcher.begin(request.method, str(request.url), body):
                attempt = _Attempt(call, request)
                if isinstance(request.stream, self._library.ByteStream):
                    self._ask_for_usage(attempt, body)
        return attempt

    def _body(self, request: Any) -> bytes:
        """A file or a generator is not ours to read. From a form that uploads one, we take only the model."""
        if isinstance(request.stream, self._library.ByteStream):
            return b"".join(request.stream)
        fields = getattr(request.stream, "fields", ())
        form = {field.name: field.value for field in fields if isinstance(getattr(field, "value", None), str)}
        if "model" not in form:
            return b""
        return json.dumps({"model": form["model"], "stream": form.get("stream") == "true"}).encode()

    def _ask_for_usage(self, attempt: _Attempt, body: bytes) -> None:
        request, url = attempt.request, attempt.request.url
        model, asking_body = endpoints.asking_for_usage(url.host, url.path, body) or ("", b"")
        if not asking_body or (url.host, model) in self._watcher.never_ask_for_usage:
            return
        headers = request.headers.copy()
        headers["Content-Length"] = str(len(asking_body))
        headers.pop("Transfer-Encoding", None)
        attempt.request = self._library.Request(
            "POST", url, headers=headers, content=asking_body, extensions=request.extensions
        )
        attempt.asked = (url.host, model)

    def _sent_unchanged(self, attempt: _Attempt, response: Any) -> Any:
        if attempt.asked and response.is_success:  # so it was our change that was refused
            self._watcher.never_ask_for_usage.add(attempt.asked)
        attempt.asked = None
        return response

    def _tapped(self, response: Any, attempt: _Attempt) -> Any:
        with tolerating_changes(self._library.__name__, on_failure=attempt.call.end):
            attempt.call.request_headers = attempt.request.headers
            return tap(response, attempt.call, self._library, hide_usage=bool(attempt.asked))
        return response

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

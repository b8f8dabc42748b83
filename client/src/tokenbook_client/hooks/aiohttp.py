"""Follows the model calls of an aiohttp session, which google-genai prefers to httpx wherever it is installed."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from ..capture.call import TrackedCall
from ..capture.tracker import public_url
from . import endpoints
from .changes import tolerating_changes
from .patches import Hook
from .watcher import Watcher, sending


def _request(watcher: Watcher, original: Callable[..., Awaitable[Any]], *args: Any, **kwargs: Any) -> Awaitable[Any]:
    with tolerating_changes("aiohttp"):
        method, url = args[0] if args else kwargs["method"], args[1] if args[1:] else kwargs["str_or_url"]
        if endpoints.may_bear_on_cost(str(url).partition("?")[0]):
            return _followed(watcher, lambda: original(*args, **kwargs), method.upper(), str(url), kwargs)
    return original(*args, **kwargs)


HOOK = Hook("aiohttp", "ClientSession", "_request", _request)


async def _followed(
    watcher: Watcher, send: Callable[[], Awaitable[Any]], method: str, url: str, options: dict[str, Any]
) -> Any:
    call = None
    with tolerating_changes("aiohttp"):
        call = watcher.begin(method, url, _body(options))
    if not call:
        return await send()
    with sending(call):
        response = await send()
    with tolerating_changes("aiohttp", on_failure=call.end):
        call.url = public_url(str(response.url))  # it may have been relative, or redirected
        call.request_headers = response.request_info.headers
        call.answered(response.status, response.headers)
        response.content = _Tap(response.content, call)
    return response


def _body(options: dict[str, Any]) -> bytes:
    if options.get("json") is not None:
        return json.dumps(options["json"], default=str).encode()
    return endpoints.bytes_of(options.get("data"))


class _Tap:
    """Stands in for a response's `content`, a StreamReader."""

    def __init__(self, reader: Any, call: TrackedCall) -> None:
        self._reader = reader
        self._call = call

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._reader, name)
        if name in ("read", "readany", "readchunk", "readexactly", "readline", "readuntil"):
            return lambda *args, **kwargs: self.awaited(attribute(*args, **kwargs))
        if name in ("iter_any", "iter_chunked", "iter_chunks"):
            return lambda *args, **kwargs: _Parts(attribute(*args, **kwargs), self)
        return attribute

    def __aiter__(self) -> AsyncIterator[Any]:
        return _Parts(aiter(self._reader), self)

    async def awaited(self, reading: Awaitable[Any]) -> Any:
        try:
            part = await reading
        except StopAsyncIteration:
            self._call.complete()
            raise
        except Exception:
            self._call.end()
            raise
        return self._seen(part)

    def _seen(self, part: Any) -> Any:
        self._call.feed(part[0] if isinstance(part, tuple) else part)  # a chunk comes with whether it is whole
        if self._reader.at_eof():
            self._call.complete()
        return part

    def read_nowait(self, *args: Any, **kwargs: Any) -> Any:
        return self._seen(self._reader.read_nowait(*args, **kwargs))

    def set_exception(self, *args: Any, **kwargs: Any) -> None:
        """How a response tells its reader that it was closed."""
        self._call.end()
        self._reader.set_exception(*args, **kwargs)

    def __del__(self) -> None:
        self._call.end()


class _Parts:
    def __init__(self, parts: AsyncIterator[Any], tap: _Tap) -> None:
        self._parts = parts
        self._tap = tap

    def __aiter__(self) -> "_Parts":
        return self

    def __anext__(self) -> Awaitable[Any]:
        return self._tap.awaited(anext(self._parts))

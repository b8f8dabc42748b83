"""Lets a call watch an httpx response's bytes on their way to the app."""

from collections.abc import AsyncIterator, Iterator
from functools import cache
from typing import Any

from ..capture.call import HEADERS_READ, TrackedCall
from ..capture.readers import Decode

_HEADERS_READ = {name.encode() for name in (*HEADERS_READ, "content-encoding")}


def tap(response: Any, call: TrackedCall, library: Any, hide_usage: bool) -> Any:
    """Returns the response for the app."""
    # Only those that are read, since decoding them all would take a fifth of the time that a call may gain.
    lowered = {key.lower(): value for key, value in response.headers.raw}
    headers = {key.decode(): lowered[key].decode("latin-1") for key in lowered.keys() & _HEADERS_READ}
    in_memory = response.is_closed  # from a mock or a cache, and decoded already
    decode = bytes if in_memory else _decoder(library, headers.get("content-encoding"))
    hide_usage = hide_usage and response.is_success
    call.answered(response.status_code, headers, decode, hide_usage)
    if hide_usage:
        response.headers.pop("content-encoding", None)
        response.headers.pop("content-length", None)
    if not in_memory:
        response.stream = _tap_class(library)(response.stream, call)
        return response
    shown = call.feed(response.content) + call.complete()
    if not hide_usage:
        return response
    return library.Response(
        response.status_code, headers=response.headers, content=shown, extensions=response.extensions
    )


def _decoder(library: Any, encoding: str | None) -> Decode:
    """The library's own decoder, which knows every encoding that the client offered."""
    if not encoding:
        return bytes
    decoder = library.Response(200, headers={"content-encoding": encoding}, stream=library.ByteStream(b""))
    decode = decoder._get_content_decoder().decode

    def decoded(data: bytes) -> bytes:
        parts = decode(data)
        return parts if isinstance(parts, bytes) else b"".join(parts)

    return decoded


@cache
def _tap_class(library: Any) -> Any:
    """Each library accepts only streams that descend from its own classes."""
    return type("Tap", (_Tap, library.SyncByteStream, library.AsyncByteStream), {})


class _Tap:
    def __init__(self, stream: Any, call: TrackedCall) -> None:
        self._stream = stream
        self._call = call

    def __iter__(self) -> Iterator[bytes]:
        for data in self._stream:
            if shown := self._call.feed(data):
                yield shown
        if rest := self._call.complete():
            yield rest

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for data in self._stream:
            if shown := self._call.feed(data):
                yield shown
        if rest := self._call.complete():
            yield rest

    def close(self) -> None:
        self._call.end()
        self._stream.close()

    async def aclose(self) -> None:
        self._call.end()
        await self._stream.aclose()

    def __del__(self) -> None:
        self._call.end()

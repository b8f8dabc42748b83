"""Follows the model calls of boto3 and of requests. Both send each attempt through a `send` that uses urllib3."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from ..capture.call import TrackedCall
from . import endpoints
from .changes import tolerating_changes
from .patches import Hook
from .watcher import Watcher, sending


def _send(module: str, watcher: Watcher, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    call = None
    with tolerating_changes(module):
        request = args[0] if args else kwargs["request"]
        if endpoints.may_bear_on_cost(request.url.partition("?")[0]):
            call = watcher.begin(request.method, request.url, endpoints.bytes_of(request.body))
    if not call:
        return original(*args, **kwargs)
    with sending(call):
        response = original(*args, **kwargs)
    with tolerating_changes(module, on_failure=call.end):
        call.request_headers = request.headers
        call.answered(response.status_code, response.headers)
        if getattr(request, "stream_output", True):
            response.raw = _Tap(response.raw, call)
        else:  # botocore has read it already
            call.feed(response.content)
            call.complete()
    return response


HOOKS = [
    Hook(module, class_name, "send", partial(_send, module))
    for module, class_name in [("botocore.httpsession", "URLLib3Session"), ("requests.adapters", "HTTPAdapter")]
]


class _Tap:
    """Stands in for the urllib3 response, so that the app still gets the library's own stream objects."""

    _raw: Any
    _call: TrackedCall

    def __init__(self, raw: Any, call: TrackedCall) -> None:
        vars(self).update(_raw=raw, _call=call)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._raw, name)
        if name in ("read", "read1", "readline"):
            return partial(self._read, attribute)
        if name in ("stream", "read_chunked"):
            return lambda *args, **kwargs: self._parts(attribute(*args, **kwargs))
        return attribute

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._raw, name, value)  # such as decode_content

    def _read(self, read: Callable[..., bytes], *args: Any, **kwargs: Any) -> bytes:
        try:
            data = self._call.feed(read(*args, **kwargs))
        except BaseException:
            self._call.end()
            raise
        if self._raw.closed:
            self._call.complete()
        return data

    def _parts(self, parts: Iterable[bytes]) -> Iterator[bytes]:
        try:
            yield from map(self._call.feed, parts)
            self._call.complete()
        finally:
            self._call.end()

    def __iter__(self) -> Iterator[bytes]:
        return self._parts(self._raw)

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readlines(self) -> list[bytes]:
        return list(self)

    def close(self) -> None:
        self._call.end()
        self._raw.close()

    def __enter__(self) -> "_Tap":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self._call.end()

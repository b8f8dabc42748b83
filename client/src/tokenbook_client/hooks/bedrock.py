"""Listens to the events of one boto3 bedrock-runtime client, which fire at every attempt."""

import inspect
from collections.abc import Iterator
from typing import Any

from ..capture.call import TrackedCall
from ..capture.readers import AwsEvents, WholeBody
from ..capture.tracker import Tracker
from ..safety import never_raises

_OPERATIONS = ("Converse", "ConverseStream", "InvokeModel", "InvokeModelWithResponseStream")


def is_client(client: Any) -> bool:
    service = getattr(getattr(getattr(client, "meta", None), "service_model", None), "service_name", None)
    return service == "bedrock-runtime" and not inspect.iscoroutinefunction(client._make_api_call)


def attach(client: Any, tracker: Tracker, provider: str | None) -> None:
    from botocore.exceptions import ReadTimeoutError  # here, since only an app that uses Bedrock has botocore

    slot = f"tokenbook-{id(tracker)}"

    @never_raises
    def begin(request: Any, **_: Any) -> None:
        body = request.data if isinstance(request.data, bytes) else b""  # a file is not ours to read
        request.context[slot] = tracker.begin(request.url, body, provider)

    @never_raises
    def received(context: Any, exception: Any, response_dict: Any, parsed_response: Any, **_: Any) -> None:
        call = context.pop(slot, None)
        if not call:
            return
        if exception:
            call.unanswered(exception, ReadTimeoutError)
        else:
            _watch(call, response_dict, parsed_response)

    for operation in _OPERATIONS:
        # Last, so that a request that could not be signed is no call.
        for event, handler in (("request-created", begin), ("response-received", received)):
            name = f"{event}.bedrock-runtime.{operation}"
            client.meta.events.register_last(name, handler, unique_id=f"{slot}.{name}")


def _watch(call: TrackedCall, response: Any, parsed: Any) -> None:
    body = parsed.get("stream") or parsed.get("body")
    reader = AwsEvents(call.decoder()) if hasattr(body, "get_initial_response") else WholeBody(call.decoder())
    call.answered(response["status_code"], response["headers"], reader)
    if isinstance(response["body"], bytes):
        call.feed(response["body"])
        call.complete()
    else:
        body._raw_stream = _Tap(body._raw_stream, call)


class _Tap:
    """Stands in for the urllib3 response, so that the app still gets botocore's own stream objects."""

    def __init__(self, raw: Any, call: TrackedCall) -> None:
        self._raw = raw
        self._call = call

    def stream(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        try:
            yield from map(self._call.feed, self._raw.stream(*args, **kwargs))
            self._call.complete()
        finally:
            self._call.end()

    def read(self, *args: Any, **kwargs: Any) -> bytes:
        try:
            data = self._call.feed(self._raw.read(*args, **kwargs))
        except BaseException:
            self._call.end()
            raise
        if self._raw.closed:
            self._call.complete()
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readlines(self) -> list[bytes]:
        return self.read().splitlines(keepends=True)

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.readlines())

    def close(self) -> None:
        self._call.end()
        self._raw.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._raw, name)

    def __del__(self) -> None:
        self._call.end()

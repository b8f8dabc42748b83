"""One attempt at one call to a provider, from its first byte to its event."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..delivery.sender import Sender
from ..labels import name
from ..rules import RULES, endpoint
from ..safety import never_raises
from .conversations import Conversations
from .events import UNIQUE_ID_LENGTH, new_request_id, response_id
from .fingerprint import HashedPrompt
from .prompt import read_prompt
from .readers import AwsEvents, Decode, Reader, WholeBody, parse
from .replies import ReplyStart
from .scrub import BEDROCK_METRICS, USAGE_BLOCKS, Json, holds, scrub
from .summary import responses

_HEADERS = RULES["headers"]
_STREAMING_URL = endpoint("always_streamed")
_NO_PREFIX_URL = endpoint("no_prompt")


@dataclass(eq=False)
class TrackedCall:
    """Follows one call from its request to its last byte, and then queues its event.

    The app's thread only notes what happens. `event` parses and hashes later, on the sender's thread.
    """

    sender: Sender
    conversations: Conversations
    hash_key: bytes
    url: str
    request: bytes = field(repr=False)
    labels: Json
    started_at: float = field(default_factory=time.time)
    reader: Reader = field(default_factory=WholeBody)
    headers: Mapping[str, str] = field(default_factory=dict)
    failed: bool = False
    read_to_end: bool = False

    def __post_init__(self) -> None:
        self._began = self._last_byte_at = time.perf_counter()
        self._open = True
        self._reply = ReplyStart()
        self.sender.expect(self)

    def decoder(self, decode: Decode = bytes) -> Decode:
        """For this call's reader. A call with no session needs its reply, to know the call that continues it."""
        return decode if "session_id" in self.labels else self._reply.keeping(decode)

    def answered(self, status_code: int, headers: Mapping[str, str], reader: Reader) -> None:
        self.headers, self.reader = headers, reader
        self._last_byte_at = time.perf_counter()
        self.failed = status_code >= 400
        if 300 <= status_code < 400:  # the request that follows a redirect is the call
            self._open = False
            self.sender.forget(self)

    def feed(self, data: bytes) -> bytes:
        """Takes bytes from the provider and returns those for the app."""
        if not self._open:
            return data
        self._last_byte_at = time.perf_counter()
        shown = self._read(data)
        if isinstance(self.reader, AwsEvents) and self.reader.failed:  # botocore raises without closing the stream
            self.end()
        return data if shown is None else shown

    @never_raises
    def _read(self, data: bytes | None) -> bytes:
        return self.reader.drain() if data is None else self.reader.feed(data)

    def complete(self) -> bytes:
        """The body has ended. Returns the last bytes for the app."""
        rest = self._read(None) if self._open else b""
        self.read_to_end = True
        self.end()
        return rest or b""

    def unanswered(self, error: BaseException, read_timeout: type[Exception]) -> None:
        """Ends a call that raised before any response came. `read_timeout` is the HTTP library's exception for that.

        A provider may finish, and bill, a call that timed out or was cancelled. So it is not marked as failed, and its
        cost is unknown and not zero.
        """
        self.failed = isinstance(error, Exception) and not isinstance(error, read_timeout)
        self._last_byte_at = time.perf_counter()
        self.end()

    @never_raises
    def end(self) -> None:
        was_open, self._open = self._open, False
        if was_open and self.sender.forget(self):
            self.sender.submit(self.event, len(self.request) + self.reader.held_bytes + len(self._reply.data))

    def event(self) -> Json | None:
        request = parse(self.request)
        request = request if isinstance(request, dict) else {}
        event = self._from_response() | self._from_request(request) | self.labels
        if len(response_id(event)) < UNIQUE_ID_LENGTH:
            event["request_id"] = new_request_id()
        upstream_id = next(filter(None, map(self.headers.get, _HEADERS["request_id"])), None)
        event |= {
            "url": self.url,
            "timestamp": self.started_at,
            "latency_ms": round((self._last_byte_at - self._began) * 1000),
            "upstream_request_id": upstream_id and name(upstream_id),
            "headers": {key: name(self.headers[key]) for key in _HEADERS["forwarded"] if key in self.headers} or None,
        }
        if request and not _NO_PREFIX_URL.search(self.url):
            self._add_prompt(event, request)
        return event

    @never_raises
    def _add_prompt(self, event: Json, request: Json) -> None:
        hashed = HashedPrompt(read_prompt(request), self.hash_key)
        event["fingerprint"] = hashed.fingerprint(response_id(event))
        if "session_id" not in event:
            event["session_id"] = self.conversations.session_of(event, hashed, self._reply.signs())

    def _from_response(self) -> Json:
        if self.failed:
            return {"status": "error"}
        outcome = never_raises(self.reader.result)(self.read_to_end) or {"response": {}, "status": "incomplete"}
        in_headers = _HEADERS["bedrock_counts"].items()
        counts = {count: int(self.headers[key]) for key, count in in_headers if key in self.headers}
        if counts and "response" in outcome and not holds(outcome, USAGE_BLOCKS):
            return {"response": outcome["response"] | {BEDROCK_METRICS: counts}, "status": "ok"}
        return outcome

    def _from_request(self, request: Json) -> Json:
        asked = scrub({key: request.get(key) for key in ("model", "service_tier", "serviceTier")})
        tier: Any = asked.get("service_tier") or asked.get("serviceTier")
        if isinstance(tier, dict):
            tier = tier["type"]
        found: Json = {"service_tier": self.headers.get(_HEADERS["service_tier"]) or tier}
        if asked.get("model"):
            found["model"] = name(asked["model"])
        if request.get("stream") is True or _STREAMING_URL.search(self.url):
            found["streamed"] = True
        return found


class Poll(TrackedCall):
    """A GET of a stored response. A response that ran in the background reports its usage only here.

    The server joins it, by the response's id, to the call that started it.
    """

    def event(self) -> Json | None:
        event = self._from_response()
        if not any(body.get("usage") and (body.get("background") or body.get("agent")) for body in responses(event)):
            return None
        return event | self.labels | {"url": self.url.rpartition("/")[0]}

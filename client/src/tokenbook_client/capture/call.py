"""One attempt at one call to a provider, from its first byte to its event."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..delivery.sender import Sender
from ..delivery.sigterm import uninterruptible
from ..labels import name
from ..rules import RULES, endpoint
from ..safety import never_raises
from .conversations import Conversations
from .events import UNIQUE_ID_LENGTH, new_request_id, response_id
from .fingerprint import HashedPrompt
from .prompt import read_prompt
from .readers import AwsEvents, Decode, Reader, UsageHidden, WholeBody, reader_for
from .replies import ReplyStart
from .request_body import request_fields, shows_a_model_call, with_characters
from .scrub import BEDROCK_METRICS, USAGE_BLOCKS, Json, holds, scrub
from .summary import responses

_HEADERS = RULES["headers"]
HEADERS_READ = (
    "content-type",
    _HEADERS["service_tier"],
    *_HEADERS["request_id"],
    *_HEADERS["forwarded"],
    *_HEADERS["bedrock_counts"],
)
_STREAMING_URL = endpoint("always_streamed")
_NO_PREFIX_URL = endpoint("no_prompt")
_SPEECH_URL = endpoint("speech")
_NO_BODY = WholeBody()  # of every call that has no answer yet, and so never fed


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
    reader: Reader = _NO_BODY
    headers: Mapping[str, str] = field(default_factory=dict)
    request_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    failed: bool = False
    read_to_end: bool = False
    awaits_answer: bool = True
    needs_evidence: bool = False  # that it is a model call, which its URL leaves open

    def __post_init__(self) -> None:
        self._began = self._last_byte_at = time.perf_counter()
        self._open = True
        self._reply = ReplyStart()
        self.sender.expect(self)

    def answered(
        self, status_code: int, headers: Mapping[str, str], decode: Decode = bytes, hide_usage: bool = False
    ) -> None:
        """`headers` are found by their names in lower case. `decode` undoes the Content-Encoding."""
        self.headers, self.awaits_answer = headers, False
        if "session_id" not in self.labels:  # it needs its reply, to know the call that continues it
            decode = self._reply.keeping(decode)
        self.reader = UsageHidden(decode) if hide_usage else self._reader(headers.get("content-type", ""), decode)
        self._last_byte_at = time.perf_counter()
        self.failed = status_code >= 400
        if 300 <= status_code < 400:  # the request that follows a redirect is the call
            self._open = False
            self.sender.forget(self)

    def _reader(self, content_type: str, decode: Decode) -> Reader:
        if self.url.endswith("-stream") and "text/" not in content_type:  # Bedrock's, whatever a gateway calls it
            return AwsEvents(decode)
        return reader_for(content_type, decode)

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

    def unanswered(self, may_be_billed: bool) -> None:
        """Ends a call that raised before any response came.

        A provider may finish, and bill, a call that timed out or was cancelled. So it is not marked as failed, and its
        cost is unknown and not zero.
        """
        self.failed, self.awaits_answer = not may_be_billed, False
        self._last_byte_at = time.perf_counter()
        self.end()

    @never_raises
    @uninterruptible
    def end(self) -> None:
        was_open, self._open = self._open, False
        if was_open and self.sender.forget(self):
            self.sender.submit(self.event, len(self.request) + self.reader.held_bytes + len(self._reply.data))

    def event(self) -> Json | None:
        request = request_fields(self.request)
        event = self._from_response() | self._from_request(request) | self.labels
        if self.needs_evidence and not shows_a_model_call(request, event):
            return None
        if _SPEECH_URL.search(self.url) and event["status"] == "ok" and isinstance(request.get("input"), str):
            event = with_characters(event, request["input"])
        if len(response_id(event)) < UNIQUE_ID_LENGTH:
            event["request_id"] = new_request_id()
        event |= {
            "url": self.url,
            "timestamp": self.started_at,
            "latency_ms": round((self._last_byte_at - self._began) * 1000),
            "upstream_request_id": self._upstream_request_id(),
            "headers": {key: name(self.headers[key]) for key in _HEADERS["forwarded"] if key in self.headers} or None,
        }
        if request and not _NO_PREFIX_URL.search(self.url):
            self._add_prompt(event, request)
        return event

    def _upstream_request_id(self) -> str | None:
        for header in _HEADERS["request_id"]:
            value = self.headers.get(header)
            is_echo = header in _HEADERS["unless_echoed"] and value == self.request_headers.get(header)
            if value and not is_echo:
                return name(value)
        return None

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
        return event | {"provider": self.labels["provider"], "url": self.url.rpartition("/")[0]}

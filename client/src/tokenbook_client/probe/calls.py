"""Makes one call, and notes what its reply shows."""

import json
import re
import time
import urllib.request
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any

from ..capture.readers import parse, reader_for
from ..capture.scrub import Json, fields
from ..capture.summary import responses
from ..rules import RULES
from .protocols import Target
from .start import Start
from .usage import Usage, merged_usage, read_usage

TIMEOUT_SECONDS = 60
MAX_REPLY_BYTES = 2 * 1024 * 1024
MAX_QUOTED = 200  # characters
_ACCOUNT_HEADERS = ("anthropic-organization-id", "openai-organization")


@dataclass
class Call:
    number: int
    streamed: bool
    opens_start: bool  # nobody had been sent its start before
    cold: bool  # a working cache need not have had its start
    seconds: float = 0.0
    error: str | None = None
    usage: Usage | None = None
    reported_usage: Json = field(default_factory=dict)
    model: str | None = None
    request_id: str | None = None
    account: str | None = None


class Relay:
    def __init__(self, target: Target, key: str) -> None:
        self.target, self._key = target, key
        # It has no handler for redirects, which would pass on the key, nor for errors, which are evidence.
        self._opener = urllib.request.OpenerDirector()
        for handler in (urllib.request.ProxyHandler, urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
            self._opener.add_handler(handler())

    def make(self, call: Call, start: Start) -> None:
        """Fills in the call. Each has a question of its own, so a relay cannot answer it from a store of replies."""
        question = f"Check {call.number}. Reply with the one word OK."
        body = json.dumps(self.target.body(start, question, call.streamed)).encode()
        request = urllib.request.Request(self.target.url, body, self.target.headers(self._key))
        began = time.monotonic()
        try:
            with self._opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                call.request_id = self._first_header(response.headers, RULES["headers"]["request_id"])
                call.account = self._first_header(response.headers, _ACCOUNT_HEADERS)
                self._read(call, response, _body(response, began + TIMEOUT_SECONDS))
        except (OSError, HTTPException, UnicodeError) as error:
            call.error = self._quoted(getattr(error, "reason", error))
        call.seconds = round(time.monotonic() - began, 2)

    def _read(self, call: Call, response: Any, data: bytes) -> None:
        if response.status >= 300:
            said = f"it redirects to {response.headers['Location']}" if response.status < 400 else _message(data)
            call.error = self._quoted(f"HTTP {response.status}: {said}")
            return
        reader = reader_for(response.headers.get("Content-Type", ""))
        reader.feed(data)
        reader.drain()
        result = reader.result(read_to_end=True)
        bodies = responses(result)
        is_answer = any(body.keys() & {"usage", "choices", "output", "stop_reason"} for body in bodies)
        if result["status"] == "error" or not is_answer:
            call.error = self._quoted(f"HTTP {response.status}, but no answer: {_message(data)}")
        elif result["status"] == "incomplete":
            call.error = "the stream broke off"
        else:
            call.reported_usage = merged_usage(bodies)
            call.usage = read_usage(call.reported_usage, self.target.protocol)
            call.model = next((self._quoted(body["model"]) for body in bodies if body.get("model")), None)

    def _first_header(self, headers: Any, names: Any) -> str | None:
        return next((self._quoted(headers[name]) for name in names if headers[name]), None)

    def _quoted(self, said: object) -> str:
        """What a relay said, fit for a terminal and for a message to others."""
        text = " ".join(str(said).replace(self._key, "[key]").split())
        return "".join(filter(str.isprintable, text))[:MAX_QUOTED]


def _body(response: Any, deadline: float) -> bytes:
    data = bytearray()
    while part := response.read1(64 * 1024):
        data += part
        if time.monotonic() > deadline:
            raise TimeoutError(f"the reply took over {TIMEOUT_SECONDS} seconds")
        if len(data) > MAX_REPLY_BYTES:
            raise HTTPException("the reply is far too long for a one-word answer")
    return bytes(data)


def _message(data: bytes) -> str:
    """An error's own words, from JSON or from the last event of a stream."""
    events = re.findall(rb"^data: ?(\{.*)", data, re.MULTILINE)
    body = fields(parse(events[-1] if events else data))
    error = body.get("error") or fields(body.get("response")).get("error") or body
    said = fields(error).get("message") or fields(error).get("msg") or error
    if said:
        return str(said)
    if data.lstrip().startswith(b"<"):
        return "a web page"
    return data.decode(errors="replace") or "an empty body"

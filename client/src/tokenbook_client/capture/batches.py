"""A batch's calls are reported when the app downloads their results, which is where their usage first appears.

Each has a stable id, so the server counts it once however often it is downloaded.
"""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from ..rules import RULES
from ..safety import never_raises
from .call import TrackedCall
from .events import UNIQUE_ID_LENGTH, response_id
from .readers import Decode, Reader, WholeBody, parse
from .scrub import USAGE_BLOCKS, Json, fields, holds, scrub

MAX_END_TIMES = 1000

# By the batch's id. Anthropic's results say nothing of when they were made, but its SDK first asks for the batch.
_end_times: OrderedDict[str, str] = OrderedDict()


class _Batch(TrackedCall):
    _lines_seen = 0

    def event(self) -> None:
        return None

    def _report(self, line: Any, timestamp: str | None) -> None:
        self._lines_seen += 1
        kept = scrub(line)
        is_result = any(key in kept for key in RULES["keys"]["batch_line"]) and holds(kept, USAGE_BLOCKS)
        if not is_result:  # a request that failed and cost nothing, or a line of some other file
            return
        event: Json = {"response": kept, "url": self.url, "timestamp": timestamp} | self.labels
        if len(response_id(event)) < UNIQUE_ID_LENGTH:
            event["request_id"] = "tb-" + hashlib.sha256(f"{self.url} {self._lines_seen}".encode()).hexdigest()[:32]
        self.sender.submit_in_bulk(event)


class BatchResults(_Batch):
    """A GET of a file that may hold results, one to a line."""

    def _reader(self, content_type: str, decode: Decode) -> Reader:
        ended_at = _end_times.get(self.url.rstrip("/").split("/")[-2])
        return _JsonObjectLines(decode, lambda line: self._report(parse(line), ended_at))


class BatchStatus(_Batch):
    """A GET of a batch, which says when it ended. Gemini's also holds the results of requests that were sent inline."""

    def _reader(self, content_type: str, decode: Decode) -> Reader:
        self._body = WholeBody(decode)
        return self._body

    def complete(self) -> bytes:
        if self._open and not self.failed:
            self._read_batch()
        return super().complete()

    @never_raises
    def _read_batch(self) -> None:
        batch = fields(parse(self._body.decoded()))
        if isinstance(batch.get("ended_at"), str):
            _end_times[str(batch.get("id"))] = batch["ended_at"]
            if len(_end_times) > MAX_END_TIMES:
                _end_times.popitem(last=False)
        details = fields(batch.get("metadata"))
        output = fields(details.get("output") or batch.get("response"))
        for result in fields(output.get("inlinedResponses")).get("inlinedResponses") or ():
            self._report({"key": "", "response": fields(result).get("response")}, details.get("endTime"))


class _JsonObjectLines(Reader):
    """Hands over each line as it passes. A file that does not start as JSON lines do is let by unread."""

    def __init__(self, decode: Decode, on_line: Callable[[bytes], None]) -> None:
        super().__init__(decode)
        self._on_line = on_line
        self._first_byte = b""

    def feed(self, data: bytes) -> bytes:
        if self._first_byte not in (b"", b"{"):
            return data
        plain = self._decode(data)
        self._first_byte = self._first_byte or plain.lstrip()[:1]
        *line_ends, unfinished = plain.split(b"\n")
        for line_end in line_ends:
            self._buffer += line_end
            self.drain()
        self._buffer += unfinished
        return data

    def drain(self) -> bytes:
        line = bytes(self._buffer)
        self._buffer.clear()
        if line.strip():
            self._on_line(line)
        return b""

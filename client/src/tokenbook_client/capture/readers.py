"""Readers of a response's bytes as they pass to the app, one for each way of framing them."""

import base64
import json
import re
import struct
from collections.abc import Callable
from typing import Any

from .scrub import Json, scrub
from .summary import Summary

Decode = Callable[[bytes], bytes]


def parse(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


class Reader:
    """Reads a response's bytes into its part of the event. `decode` undoes the Content-Encoding."""

    held_bytes = 0  # of message text, waiting in memory for `result`

    def __init__(self, decode: Decode = bytes) -> None:
        self._decode = decode
        self._buffer = bytearray()
        self._summary = Summary()

    @property
    def failed(self) -> bool:
        return self._summary.failed

    def feed(self, data: bytes) -> bytes:
        """Returns the bytes that the app should get."""
        raise NotImplementedError

    def drain(self) -> bytes:
        """At the end of the body: the bytes that the app is still owed."""
        return b""

    def result(self, read_to_end: bool) -> Json:
        return {"stream": self._summary.chunks, "status": self._summary.status(read_to_end)}


class WholeBody(Reader):
    """Only collects, so that decoding and parsing happen off the caller's thread."""

    def feed(self, data: bytes) -> bytes:
        self._buffer += data
        self.held_bytes += len(data)
        return data

    def decoded(self) -> bytes:
        return self._decode(bytes(self._buffer)) if self._buffer else b""

    def result(self, read_to_end: bool) -> Json:
        data = self.decoded()
        body = parse(data)
        if isinstance(body, list):  # Gemini's stream without alt=sse
            for chunk in body:
                self._summary.add(chunk)
            return super().result(read_to_end)
        if body is None and re.search(rb"^data:", data, re.MULTILINE):  # a relay's stream under another media type
            events = ServerSentEvents()
            events.feed(data)
            events.drain()
            return events.result(read_to_end)
        response = scrub(body)
        if "error" in response:
            status = "error"
        elif read_to_end or body is not None:
            status = "ok"
        else:
            status = "incomplete"
        return {"response": response, "status": status}


class Media(Reader):
    """Speech or a picture, which has no usage in it and may be large."""

    def feed(self, data: bytes) -> bytes:
        return data

    def result(self, read_to_end: bool) -> Json:
        return {"response": {}, "status": "ok" if read_to_end else "incomplete"}


class ServerSentEvents(Reader):
    _END = re.compile(rb"\n\r?\n|\r\r")
    _DATA = re.compile(rb"(?:^|[\r\n])data: ?([^\r\n]*)")
    # After the opening chunks, which name the response, most hold only text and are not worth parsing.
    _OPENING_CHUNKS = 3
    _WORTH_PARSING = re.compile(
        rb'"(?:usage\w*|x_groq|error|response|interaction|\w+[rR]eason|groundingMetadata|amazon-[\w-]+)"\s*:\s*[^n\s]'
        rb'|"error"'
    )
    _seen = 0

    def feed(self, data: bytes) -> bytes:
        for event in self._split(data):
            self._read(event)
        return data

    def drain(self) -> bytes:
        self._read(self._take(len(self._buffer)))
        return b""

    def _split(self, data: bytes) -> list[bytes]:
        start = max(len(self._buffer) - 2, 0)
        self._buffer += self._decode(data)
        events = []
        while end := self._END.search(self._buffer, start):
            events.append(self._take(end.end()))
            start = 0
        return events

    def _take(self, size: int) -> bytes:
        event = bytes(self._buffer[:size])
        del self._buffer[:size]
        return event

    def _read(self, event: bytes) -> Any:
        """Returns the event's chunk if it was parsed."""
        if self._seen >= self._OPENING_CHUNKS and b"[DONE]" not in event and not self._WORTH_PARSING.search(event):
            return None
        data = b"\n".join(self._DATA.findall(event)) or event  # Gemini sends errors as bare JSON
        if data.startswith(b"[DONE]"):
            self._summary.finished = True
        chunk = parse(data)
        if chunk is not None:
            self._seen += 1
            self._summary.add(chunk)
        return chunk


class JsonLines(ServerSentEvents):
    _END = re.compile(rb"\n")


class UsageHidden(ServerSentEvents):
    """A chat stream to whose request we added `include_usage`. The app gets it without the usage that this brings."""

    _NULL_USAGE = re.compile(rb', ?"usage": ?null')

    def feed(self, data: bytes) -> bytes:
        return b"".join(map(self._for_the_app, self._split(data)))

    def drain(self) -> bytes:
        return self._for_the_app(self._take(len(self._buffer)))

    def _for_the_app(self, event: bytes) -> bytes:
        return b"" if _only_usage(self._read(event)) else self._NULL_USAGE.sub(b"", event)


def _only_usage(chunk: Any) -> bool:
    if not isinstance(chunk, dict) or not chunk.get("usage") or chunk.get("error"):
        return False
    return not _has_content(chunk.get("choices"))


def _has_content(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_has_content(item) for key, item in value.items() if key != "index")
    return any(map(_has_content, value)) if isinstance(value, list) else bool(value)


class AwsEvents(Reader):
    """Bedrock's binary frames: two lengths and a checksum, headers, a JSON payload, another checksum."""

    _EVENT_TYPE = re.compile(rb":event-type\x07\x00(.)(.*)", re.DOTALL)

    def feed(self, data: bytes) -> bytes:
        self._buffer += self._decode(data)
        while len(self._buffer) >= 12:
            size, header_size = struct.unpack_from(">II", self._buffer)
            if size > len(self._buffer):
                break
            frame = bytes(self._buffer[12 : size - 4])
            del self._buffer[: max(size, 12)]
            self._summary.add(self._chunk(frame[:header_size], parse(frame[header_size:])))
        return data

    def _chunk(self, headers: bytes, payload: Any) -> Any:
        found = self._EVENT_TYPE.search(headers)
        if not found:
            return {"error": True}
        kind = found[2][: ord(found[1])].decode()
        if kind == "chunk":
            return parse(base64.b64decode(payload["bytes"]))
        return {"error": True} if kind.endswith("Exception") else {kind: payload}


def reader_for(content_type: str, decode: Decode = bytes) -> Reader:
    if "text/event-stream" in content_type.lower():
        return ServerSentEvents(decode)
    if "ndjson" in content_type:
        return JsonLines(decode)
    if "amazon.eventstream" in content_type:
        return AwsEvents(decode)
    if content_type.startswith(("audio/", "image/", "video/")):
        return Media()
    return WholeBody(decode)

"""Milliseconds that tracking adds to a call: `python bench/client.py` prints one JSON line.

A tracked and a plain httpx2 client take turns against an in-memory provider, so that neither a network nor an SDK's
own work drowns the difference; `instrument` is done and undone around its client's turns.
`added_ms` is the difference of their median times on the caller's thread.
`cpu_ms` is the difference in the whole process's CPU time, so it also holds the sender's parsing, hashing and posting.
"""

import json
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import httpx2

sys.path.insert(0, str(Path(__file__).parents[1] / "client/src"))

from tokenbook_client import Tokenbook, instrument, uninstrument

ROUNDS, CALLS = 10, 50
CHAT = "/chat/completions"
HEAD = {"id": "chatcmpl-0123456789abcdefghijklmn", "created": 1_800_000_000, "model": "gpt-4o-mini"}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 896}}
MESSAGE = {"role": "assistant", "content": "word " * 100}
WHOLE = [json.dumps(HEAD | {"choices": [{"message": MESSAGE, "finish_reason": "stop"}], "usage": USAGE}).encode()]
CHUNKS: list[dict[str, Any]] = [
    *[{"choices": [{"delta": {"content": "word "}, "finish_reason": None}], "usage": None}] * 100,
    {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": None},
    {"choices": [], "usage": USAGE},
]
STREAM = [*(f"data: {json.dumps(HEAD | chunk)}\n\n".encode() for chunk in CHUNKS), b"data: [DONE]\n\n"]
HEADERS = {"X-Request-Id": "req_0123456789"} | {f"X-Other-{n}": "value" for n in range(20)}  # as many as OpenAI sends


class Sink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(202)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


def provider(streamed: bool) -> httpx2.Client:
    def parts() -> Iterator[bytes]:
        yield from STREAM if streamed else WHOLE

    headers = HEADERS | {"Content-Type": "text/event-stream" if streamed else "application/json"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=parts()))
    return httpx2.Client(base_url="http://127.0.0.1/v1", transport=transport)


def prompt(tokens: int, streamed: bool) -> bytes:
    """About four characters a token, in messages of 500 tokens."""
    text = ('The "quick" brown fox jumps over the lazy dog.\n' * 50)[:2000]
    messages = [{"role": "user" if n else "system", "content": text} for n in range(tokens // 500)]
    return json.dumps({"messages": messages, "model": HEAD["model"]} | ({"stream": True} if streamed else {})).encode()


def timed(client: httpx2.Client, path: str, body: bytes) -> float:
    started = time.perf_counter()
    client.post(path, content=body)
    return time.perf_counter() - started


def measure(
    url: str, tokens: int, streamed: bool = False, instrumented: bool = False, path: str = CHAT
) -> dict[str, float]:
    body, clients = prompt(tokens, streamed), (provider(streamed), provider(streamed))
    times: tuple[list[float], ...] = ([], [])
    cpu = [0.0, 0.0]
    tracking = Tokenbook(url, "key")
    if not instrumented:
        tracking.track(clients[1])
    for _ in range(ROUNDS):
        for side, client in enumerate(clients):
            book = instrument(url, "key") if side and instrumented else tracking
            sent_before, started = book.stats.sent, time.process_time()
            times[side].extend(timed(client, path, body) for _ in range(CALLS))
            book.flush()
            cpu[side] += time.process_time() - started
            uninstrument()
            if book.stats.sent - sent_before != (CALLS if side and path == CHAT else 0):
                sys.exit(f"Not every call was reported once: {book.stats}")
    return {
        "added_ms": round((statistics.median(times[1]) - statistics.median(times[0])) * 1000, 3),
        "cpu_ms": round((cpu[1] - cpu[0]) / (ROUNDS * CALLS) * 1000, 3),
    }


def main() -> None:
    sink = HTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{sink.server_port}"
    with Tokenbook(url, "key").session("bench", user="u1"):
        figures = {
            "ordinary_call": measure(url, 1000),
            "ordinary_call_through_instrument": measure(url, 1000, instrumented=True),
            "other_request_through_instrument": measure(url, 1000, instrumented=True, path="/orders"),
            "100k_token_prompt": measure(url, 100_000),
            "stream_of_100_chunks": measure(url, 1000, streamed=True),
            "100k_token_prompt_streamed": measure(url, 100_000, streamed=True),
        }
    figures["ordinary_call_with_no_session"] = measure(url, 1000)
    figures["ordinary_call_with_no_session_through_instrument"] = measure(url, 1000, instrumented=True)
    figures["stream_with_no_session"] = measure(url, 1000, streamed=True)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()

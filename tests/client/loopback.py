"""A scripted HTTP server that plays a provider or Tokenbook."""

import gzip
import json
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG_UP = object()


@dataclass
class Reply:
    """`body` is JSON, or a list of parts sent one by one: bytes, an Event to wait for, or HANG_UP."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    gate: threading.Event | None = None


@dataclass
class Received:
    path: str
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(gzip.decompress(self.body) if self.headers["Content-Encoding"] else self.body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = Received(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply.gate:
            reply.gate.wait(20)
        with suppress(OSError):
            self.send(reply)

    do_GET = do_POST

    def send(self, reply):
        whole = None if isinstance(reply.body, list) else json.dumps(reply.body).encode()
        framing = {"Content-Length": len(whole)} if whole else {"Transfer-Encoding": "chunked"}
        self.send_response(reply.status)
        for name, value in ({"Content-Type": "application/json"} | framing | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if whole:
            self.wfile.write(whole)
            return
        for part in [*reply.body, b""]:
            if part is HANG_UP:
                self.connection.shutdown(socket.SHUT_RDWR)
            elif isinstance(part, threading.Event):
                part.wait(20)
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))

    def log_message(self, *_):
        pass


class Loopback(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.replies = deque()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def will(self, *replies):
        self.replies.extend(reply if isinstance(reply, Reply) else Reply(reply) for reply in replies)

    def answer(self, request):
        return self.replies.popleft()

    def handle_error(self, *_):
        pass  # a client that went away

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Inbox(Loopback):
    """Accepts events, once its scripted replies are used up."""

    def __init__(self):
        super().__init__()
        self.events = []

    def answer(self, request):
        if self.replies:
            return super().answer(request)
        self.events += request.json
        return Reply({"accepted": len(request.json), "rejected": []}, 202)

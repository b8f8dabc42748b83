"""A webhook receiver and a mail server, on loopback."""

import contextlib
import email
import email.policy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from tests.server import free_port


@contextlib.contextmanager
def webhook():
    """Keeps each (headers, body) in `posts`, and answers with `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            state.posts.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(state.status)
            self.send_header("Location", state.url)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state = SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/hush-hush", posts=[], status=204)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield state
        finally:
            server.shutdown()


@contextlib.contextmanager
def mail_server():
    """Keeps each (recipients, message) in `mails`, and answers with `status`. It refuses `unknown` addresses."""

    async def take(_server, _session, envelope):
        state.mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return state.status

    async def check(_server, _session, envelope, address, _options):
        if address in state.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    state = SimpleNamespace(port=free_port(), mails=[], status="250 OK", unknown=set())
    state.handle_DATA, state.handle_RCPT = take, check
    controller = Controller(state, "127.0.0.1", state.port, server_hostname="localhost")
    controller.start()
    try:
        yield state
    finally:
        controller.stop()

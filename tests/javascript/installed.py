"""The packed JavaScript client in a real Next.js app, which `.ci/npm-package` installed under the folder given."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.client import wire
from tests.client.loopback import Loopback
from tests.server import Server, free_port, wait_for

NEXT = ("node", "node_modules/next/dist/bin/next")


@contextmanager
def running(app, env):
    """Gives a client of the app, and then stops the app as a container's host does."""
    port = free_port()
    with (
        subprocess.Popen([*NEXT, "start", "--hostname", "127.0.0.1", "--port", str(port)], cwd=app, env=env) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):

        def is_up():
            assert process.poll() is None, "Next.js has ended"
            with suppress(httpx.TransportError):
                return http.get("/")

        try:
            wait_for(is_up)
            yield http
        finally:
            process.terminate()


def main(scratch):
    app = scratch / "app"
    with Server(scratch) as server, Loopback() as provider:
        ingest_key, read_key = server.keys("default")
        env = os.environ | {"TOKENBOOK_URL": server.url, "TOKENBOOK_KEY": ingest_key}
        env |= {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "none"}
        subprocess.run([*NEXT, "build"], cwd=app, env=env, check=True)
        provider.will(wire.chat_stream())
        with running(app, env) as http:
            reply = http.post("/api/chat/42?user=ada", json={"messages": wire.MESSAGES}, headers={"X-Session-Id": "s"})
        assert reply.text == "Thinking. Answer: " + wire.SECRET * 5
        [stored] = server.get(read_key, "requests")["results"]
        labels = (stored["session_id"], stored["user"], stored["tags"])
        assert labels == ("s", "ada", {"route": "/api/chat/[id]"}), labels
        assert stored["cost"] == "0.000123", stored["cost"]  # 200 x $0.15, 1,000 x $0.075 and 30 x $0.60 a million
    print("installed: the JavaScript client works")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

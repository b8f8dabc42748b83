"""A Node.js app with real SDKs, a loopback provider, a real server, and the figures that it stores."""

import signal

from tests.client import wire
from tests.client.loopback import Loopback, Reply
from tests.events import MODEL
from tests.javascript.node import run_script

APP = """
import Anthropic from "@anthropic-ai/sdk";
import { Tokenbook } from "tokenbook-client";

const book = new Tokenbook();
const { messages } = new Anthropic({ baseURL: process.env.PROVIDER, apiKey: "none", fetch: book.fetch });
const ask = (system, more) => messages.create({
  model: process.env.MODEL, max_tokens: 9, system, messages: [{ role: "user", content: "Hello" }], ...more,
});

await book.session({ id: "chat", user: "ada", tags: { tenant: "acme" } }, async () => {
  await ask("Be brief.");
  await ask("Be kind.");
});

// A flush reports what it safely can of calls that the app has left open. They still count once.
const unread = await book.session({ user: "unread" }, () => ask("Late.").asResponse());
const begun = await book.session({ user: "begun" }, () => ask("Slow.", { stream: true }).asResponse());
const reader = begun.body.getReader();
await reader.read();
await book.flush();
await unread.text();
while (!(await reader.read()).done);

setInterval(() => {}, 1000);
process.kill(process.pid, "SIGTERM");
"""


def test_an_apps_calls_are_stored_once_each_even_at_sigterm(server):
    ingest_key, read_key = server.keys("javascript")
    chunks = wire.message_chunks()
    chunks[0]["message"]["model"] = MODEL
    with Loopback() as provider:
        for number in range(3):
            provider.will(Reply(wire.message() | {"model": MODEL}, headers={"X-Oneapi-Request-Id": f"relay-{number}"}))
        provider.will(wire.sse(chunks))
        env = {"TOKENBOOK_URL": server.url, "TOKENBOOK_KEY": ingest_key, "PROVIDER": provider.url, "MODEL": MODEL}
        done = run_script(APP, env)
    assert (done.returncode, done.stderr) == (-signal.SIGTERM, "")

    stored = server.get(read_key, "requests")["results"][::-1]
    found = [(one["user"], one["status"], one["cost"], one["upstream_request_id"]) for one in stored]
    assert found == [
        ("ada", "ok", "0.0009", "relay-0"),
        ("ada", "ok", "0.0009", "relay-1"),
        ("unread", "ok", "0.0009", "relay-2"),
        ("begun", "ok", "0.0009", None),
    ]
    second = server.get(read_key, f"requests/{stored[1]['request_id']}")
    assert (second["session_id"], second["tags"]) == ("chat", {"tenant": "acme"})
    assert [change["part"] for change in second["cache"]["prompt"]["changes"]] == ["system"]

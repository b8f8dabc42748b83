/** Apps that never flush, each in a process of its own. */

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { loopback, NEVER, newInbox } from "./loopback.js";
import * as wire from "./wire.js";

const START = `
import { Tokenbook } from "tokenbook-client";
const book = new Tokenbook({ exitTimeoutMs: Number(process.env.EXIT_TIMEOUT) });
const post = (path) => book.fetch(process.env.PROVIDER + path, { method: "POST", body: '${JSON.stringify(wire.ASK)}' });
const call = async () => (await post("/v1/chat/completions")).json();
const openStream = async () => (await post("/v1/messages")).body.getReader().read();
const stay = () => setInterval(() => {}, 1000);
const stop = (signal = "SIGTERM") => process.kill(process.pid, signal);
`;

async function run(t, script, { replies = [], exitTimeoutMs = 20_000 } = {}) {
  const endless = () => wire.sse(wire.messageChunks().slice(0, 1), NEVER);
  const provider = await loopback(t, ({ url }) => (url.endsWith("/messages") ? endless() : wire.chat()));
  const inbox = await newInbox(t);
  inbox.will(...replies);
  const env = { TOKENBOOK_URL: inbox.url, TOKENBOOK_KEY: "k", PROVIDER: provider.url, EXIT_TIMEOUT: exitTimeoutMs };
  const options = { env, cwd: new URL("..", import.meta.url), timeout: 60_000, killSignal: "SIGKILL" };
  const app = spawn(process.execPath, ["--input-type=module", "--eval", START + script], options);
  const [[code, signal], errors] = await Promise.all([once(app, "exit"), text(app.stderr)]);
  // As the server would, this keeps the last report of each call.
  const calls = new Map(inbox.events.map((event) => [JSON.stringify(event.response ?? event.stream), event.status]));
  return { ended: signal ?? code, statuses: [...calls.values()].sort().reverse(), errors };
}

const ENDINGS = {
  "the end of the script": ["await call()", 0, ["ok"]],
  "process.exit": ["await call(); await openStream(); process.exit(3)", 3, ["ok", "incomplete"]],
  "an uncaught error": ["await call(); throw new Error('crash')", 1, ["ok"]],
  SIGTERM: ["stay(); await call(); await openStream(); stop()", "SIGTERM", ["ok", "incomplete"]],
  SIGINT: ["stay(); await call(); stop('SIGINT')", "SIGINT", ["ok"]],
  "SIGTERM as the script ends": ["await call(); stop()", "SIGTERM", ["ok"]],
  "a handler that makes one more call and exits": [
    "stay(); process.on('SIGTERM', () => call().then(() => process.exit(7))); await call(); stop()",
    7,
    ["ok", "ok"],
  ],
  "a handler that makes one more call and raises the signal again": [
    "stay(); process.once('SIGTERM', () => call().then(() => stop())); await call(); stop()",
    "SIGTERM",
    ["ok", "ok"],
  ],
  "a handler that makes one more call, removes every listener and raises the signal again": [
    "stay(); process.on('SIGTERM', () => call().then(() => { process.removeAllListeners('SIGTERM'); stop() })); await call(); stop()",
    "SIGTERM",
    ["ok", "ok"],
  ],
  "a handler that is put first later, and takes its time": [
    "stay(); await call(); process.prependOnceListener('SIGTERM', () => call().then(() => process.exit(7))); stop()",
    7,
    ["ok", "ok"],
  ],
  "SIGTERM after the app has removed every listener": [
    "stay(); await call(); process.removeAllListeners('SIGTERM'); await call(); stop()",
    "SIGTERM",
    ["ok", "ok"],
  ],
  "SIGTERM in a container's first process, which ignores it": [
    "Object.defineProperty(process, 'pid', { value: 1 }); process.kill = () => process.exit(9); const open = await post('/v1/chat/completions'); process.emit('SIGTERM'); await open.json()",
    0,
    ["ok"],
  ],
  "an exit listener that records a call": [
    "process.on('exit', () => book.record({ id: 'last', usage: {} }, { status: 'error' }))",
    0,
    ["error"],
  ],
  "signal-exit, which acts only if it is the last listener": [
    "stay(); (await import('signal-exit')).onExit(() => {}); await call(); await openStream(); stop()",
    "SIGTERM",
    ["ok", "incomplete"],
  ],
  "SIGTERM with two books": [
    "stay(); await call(); new Tokenbook().record({ id: 'other', usage: {} }, { status: 'error' }); stop()",
    "SIGTERM",
    ["ok", "error"],
  ],
};

describe("nothing is lost, and the process ends as it would have", { concurrency: 2 }, () => {
  for (const [name, [script, ended, statuses]] of Object.entries(ENDINGS)) {
    test(`at ${name}`, async (t) => {
      const found = await run(t, script);
      assert.deepEqual([found.ended, found.statuses], [ended, statuses], found.errors);
      assert.doesNotMatch(found.errors, /Tokenbook|Warning/);
    });
  }
});

test("an exiting process tries again", async (t) => {
  const found = await run(t, "await call()", { replies: [{ status: 503, json: {} }] });
  assert.deepEqual([found.ended, found.statuses], [0, ["ok"]]);
});

test("a server that never answers holds the exit only for its timeout", async (t) => {
  const replies = Array(9).fill({ parts: [NEVER] });
  const found = await run(t, "await call(); await book.flush(300)", { replies, exitTimeoutMs: 300 });
  assert.deepEqual([found.ended, found.statuses], [0, []]);
  assert.match(found.errors, /exiting with 1 events/);
});

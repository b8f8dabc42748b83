/** Scripted servers that play a provider and Tokenbook, and a `Tokenbook` that reports to them. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { Tokenbook } from "tokenbook-client";
import { SECRET } from "./wire.js";

export const HANG_UP = Symbol("hang up");
export const NEVER = new Promise(() => {});

/**
 * A reply has `json`, or `parts` that are sent one by one: text or bytes, a promise to wait for, or HANG_UP.
 * It may also have a `status` and `headers`.
 */
async function send({ status = 200, headers, json, parts = [JSON.stringify(json)] }, response) {
  response.statusCode = status;
  for (const [name, value] of Object.entries({ "content-type": "application/json", ...headers })) {
    response.setHeader(name, value);
  }
  for (const part of parts) {
    if (part === HANG_UP) return response.socket.destroy();
    await (part instanceof Promise ? part : new Promise((written) => response.write(part, written)));
  }
  response.end();
}

export async function listening(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Answers with the replies given to `will`, in order, and then with what `otherwise` returns. */
export async function loopback(t, otherwise) {
  const requests = [];
  const replies = [];
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming);
    const text = String(incoming.headers["content-encoding"] ? gunzipSync(body) : body);
    const request = { url: incoming.url, headers: incoming.headers, text, closed: once(response, "close") };
    requests.push(request);
    send(replies.shift() ?? otherwise(request), response);
  });
  return { url: await listening(t, server), requests, will: (...more) => replies.push(...more) };
}

export async function newInbox(t) {
  const events = [];
  const inbox = await loopback(t, (request) => {
    events.push(...JSON.parse(request.text));
    return { status: 202, json: { accepted: 1, rejected: [] } };
  });
  return { ...inbox, events };
}

export async function setUp(t, options) {
  const provider = await loopback(t);
  const inbox = await newInbox(t);
  const book = new Tokenbook({ url: inbox.url, key: "ingest-key", exitTimeoutMs: 0, ...options });
  const warn = t.mock.method(console, "warn", () => {});
  const warnings = () => warn.mock.calls.map((call) => call.arguments.slice(1).join(" "));

  /** The events so far. It checks that the client hid no failure of its own, and that no text left. */
  async function sent() {
    assert.ok(await book.flush());
    assert.deepEqual(warnings(), []);
    assert.doesNotMatch(JSON.stringify(inbox.events), new RegExp(`${SECRET}|\\b0\\.31337`));
    return inbox.events;
  }

  function post(body, path = "/v1/chat/completions", options = {}) {
    return book.fetch(provider.url + path, { method: "POST", body: JSON.stringify(body), ...options });
  }

  return { book, provider, inbox, sent, warnings, post };
}

export async function waitFor(condition) {
  const deadline = Date.now() + 20_000;
  while (!condition()) {
    assert.ok(Date.now() < deadline, `still waiting for ${condition}`);
    await sleep(10);
  }
}

/** A promise that a test settles, to hold a reply back until then. */
export function gate() {
  let open;
  const closed = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(closed, { open });
}

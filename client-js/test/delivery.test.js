import assert from "node:assert/strict";
import { test } from "node:test";
import { Tokenbook } from "tokenbook-client";
import { gate, HANG_UP, loopback, NEVER, setUp, waitFor } from "./loopback.js";
import * as wire from "./wire.js";
import { ASK, CHAT_USAGE, SECRET, STREAMED_ASK } from "./wire.js";

test("a missing address or key is refused by name", () => {
  assert.throws(() => new Tokenbook({ url: "localhost:8000", key: "k" }), /TOKENBOOK_URL/);
  assert.throws(() => new Tokenbook({ url: "http://127.0.0.1", key: "clé" }), /TOKENBOOK_KEY/);
});

test("events are sent with no flush, to the events API under any spelling of its address", async (t) => {
  const { inbox } = await setUp(t);
  for (const path of ["/", "/api/v1/events/"]) new Tokenbook({ url: inbox.url + path, key: "k" }).record(CHAT_USAGE);
  await waitFor(() => inbox.events.length === 2);
  const found = inbox.requests.map((request) => [request.url, request.headers.authorization]);
  assert.deepEqual(found, Array(2).fill(["/api/v1/events", "Bearer k"]));
});

test("a batch is sent again, unchanged, and no sooner than Retry-After", async (t) => {
  const { book, inbox, warnings } = await setUp(t);
  inbox.will({ parts: [HANG_UP] }, { status: 503, headers: { "retry-after": "1" }, json: {} });
  book.record(CHAT_USAGE);
  await waitFor(() => warnings().length === 2);
  assert.equal(await book.flush(100), false);
  assert.equal(inbox.requests.length, 2);
  assert.ok(await book.flush());
  assert.equal(new Set(inbox.requests.map((request) => request.text)).size, 1);
  assert.deepEqual(book.stats, { sent: 1, pending: 0, dropped: {} });
});

for (const [status, advice] of [
  [401, /check the ingest key/],
  [302, /check the URL/],
  [200, /check the URL/],
]) {
  test(`HTTP ${status} ends a flush, says what to check and loses nothing`, async (t) => {
    const { book, inbox, warnings } = await setUp(t);
    inbox.will({ status, headers: { location: "/elsewhere" }, parts: ["<html>"] });
    book.record(CHAT_USAGE);
    assert.equal(await book.flush(), false);
    assert.match(warnings()[0], advice);
    assert.ok(await book.flush());
    assert.equal(inbox.events.length, 1);
  });
}

test("one event that is too large costs no other", async (t) => {
  await setUp(t);
  const strict = await loopback(t, ({ text }) => ({ status: text.includes("huge") ? 413 : 202, json: {} }));
  const book = new Tokenbook({ url: strict.url, key: "k" });
  for (let index = 0; index < 1200; index += 1) book.record(CHAT_USAGE, { model: index === 700 ? "huge" : "small" });
  assert.ok(await book.flush());
  assert.deepEqual(book.stats, { sent: 1199, pending: 0, dropped: { rejected: 1 } });
});

test("a rejection is counted and logged", async (t) => {
  const { book, inbox, warnings } = await setUp(t);
  inbox.will({ status: 400, json: { accepted: 0, rejected: [{ index: 0, error: "timestamp: bad" }] } });
  book.record(CHAT_USAGE);
  assert.ok(await book.flush());
  assert.deepEqual([book.stats.dropped, warnings().length], [{ rejected: 1 }, 1]);
});

test("with the server stuck, calls go on, the queue is bounded and a flush gives up", async (t) => {
  const { book, inbox, provider, post, warnings } = await setUp(t, { maxQueue: 2 });
  const stuck = gate();
  inbox.will({ status: 202, parts: [stuck] });
  for (const _ of [1, 2, 3]) {
    provider.will(wire.chat());
    assert.match(await (await post(ASK)).text(), /swordfish/);
  }
  assert.equal(await book.flush(50), false);
  assert.deepEqual(book.stats, { sent: 0, pending: 2, dropped: { queue_full: 1 } });
  await waitFor(() => warnings().join().includes("queue is full"));
  stuck.open();
  assert.ok(await book.flush());
});

test("a flush in one session does not wait for the calls of another", async (t) => {
  const { book, inbox, provider, post } = await setUp(t);
  const slow = gate();
  provider.will({ parts: [slow, JSON.stringify(wire.chat().json)] });
  const other = book.session({ id: "slow" }, async () => (await post(ASK)).text());
  await book.session({ id: "quick" }, () => book.record(CHAT_USAGE) ?? book.flush());
  assert.deepEqual(
    inbox.events.map((event) => event.session_id),
    ["quick"],
  );
  slow.open();
  await other;
  await book.flush();
});

test("a flush reports what is known of a stream that the app has stopped reading", async (t) => {
  const { provider, post, sent } = await setUp(t);
  provider.will(wire.sse(wire.messageChunks().slice(0, 1), NEVER));
  const reader = (await post(STREAMED_ASK, "/v1/messages")).body.getReader();
  await reader.read();
  const [event] = await sent();
  assert.deepEqual([event.status, wire.usageOf(event).input_tokens], ["incomplete", 200]);
  await reader.cancel();
  await sent();
});

test("a response, its chunks or its usage can be recorded by hand", async (t) => {
  const { book, sent } = await setUp(t);
  book.record(wire.chat().json, { url: `https://me:${SECRET}@relay.example/v1?key=${SECRET}`, provider: undefined });
  book.record(wire.chatChunks(), { provider: "groq" });
  book.record(CHAT_USAGE, { model: "m", session_id: 42, latency_ms: Number.NaN });
  book.record(null, { response: wire.message().json });
  const [whole, streamed, bare, named] = await sent();
  assert.deepEqual([whole.url, wire.usageOf(whole)], ["https://relay.example/v1", CHAT_USAGE]);
  assert.deepEqual([streamed.provider, streamed.status, wire.usageOf(streamed)], ["groq", "ok", CHAT_USAGE]);
  assert.deepEqual([bare.usage, bare.session_id, "latency_ms" in bare], [CHAT_USAGE, "42", false]);
  assert.deepEqual(wire.usageOf(named), wire.CLAUDE_USAGE);
});

test("what cannot be recorded is counted and logged, and never thrown", async (t) => {
  const { book, warnings } = await setUp(t);
  for (const wrong of [SECRET, Promise.resolve({}), (async function* () {})()]) book.record(wrong);
  assert.deepEqual(book.stats.dropped, { unreadable: 3 });
  assert.match(warnings()[0], /takes a finished response/);
});

/** What the app gets from a tracked `fetch` is what it would have got without. */

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import nodeFetch from "node-fetch";
import { Tokenbook } from "tokenbook-client";
import { gate, HANG_UP, NEVER, setUp, waitFor } from "./loopback.js";
import * as wire from "./wire.js";
import { ASK, CHAT_USAGE, SECRET, STREAMED_ASK, usageOf } from "./wire.js";

async function intoOwnBuffer(response) {
  const reader = response.body.getReader({ mode: "byob" });
  const parts = [];
  for (;;) {
    const { done, value } = await reader.read(new Uint8Array(100));
    if (done) return String(Buffer.concat(parts));
    parts.push(value);
  }
}

const WAYS_TO_READ = {
  text: (response) => response.text(),
  json: async (response) => JSON.stringify(await response.json()),
  arrayBuffer: async (response) => String(Buffer.from(await response.arrayBuffer())),
  blob: async (response) => (await response.blob()).text(),
  body: (response) => text(response.body),
  "a buffer of its own": intoOwnBuffer,
  "text after a look at the body": (response) => response.body && response.text(),
  "a clone too": async (response) => {
    const clone = response.clone();
    assert.equal(clone.url, response.url);
    assert.match(await clone.text(), /Grüß/);
    return response.text();
  },
};

for (const [way, read] of Object.entries(WAYS_TO_READ)) {
  test(`a response is whole, and reported once, when read by ${way}`, async (t) => {
    const { provider, post, sent } = await setUp(t);
    const body = JSON.stringify(wire.chat(`Grüß ${SECRET}`).json);
    provider.will({ headers: { "content-encoding": "gzip" }, parts: [gzipSync(body)] });
    const response = await post(ASK);
    assert.deepEqual([response.url, response.bodyUsed], [`${provider.url}/v1/chat/completions`, false]);
    assert.equal(await read(response), body);
    assert.ok(response.bodyUsed);
    await assert.rejects(response.text(), TypeError);
    assert.deepEqual((await sent()).map(usageOf), [CHAT_USAGE]);
  });
}

const WAYS_TO_ASK = {
  "a URL": (url, body) => [new URL(url), { method: "post", body }],
  bytes: (url, body) => [url, { method: "POST", body: Buffer.from(body) }],
  "a Request": (url, body) => [new Request(url, { method: "POST", body })],
  "a stated length": (url, body) => [url, { method: "POST", body, headers: [["Content-Length", body.length]] }],
};

for (const [way, ask] of Object.entries(WAYS_TO_ASK)) {
  test(`a chat stream is asked for its usage, which the app does not see, given ${way}`, async (t) => {
    const { book, provider, sent } = await setUp(t);
    provider.will(wire.chatStream());
    const response = await book.fetch(...ask(`${provider.url}/v1/chat/completions`, JSON.stringify(STREAMED_ASK)));
    assert.doesNotMatch(await response.text(), /usage/);
    const asked = JSON.parse(provider.requests[0].text);
    assert.deepEqual(asked, { ...STREAMED_ASK, stream_options: { include_usage: true } });
    assert.deepEqual((await sent()).map(usageOf), [CHAT_USAGE]);
  });
}

test("a Request that is given as the options is sent whole", async (t) => {
  const { book, provider, sent } = await setUp(t);
  provider.will(wire.chat());
  const url = `${provider.url}/v1/chat/completions`;
  await (await book.fetch(url, new Request(url, { method: "POST", body: JSON.stringify(ASK) }))).text();
  assert.deepEqual(JSON.parse(provider.requests[0].text), ASK);
  assert.deepEqual((await sent()).map(usageOf), [CHAT_USAGE]);
});

test("a provider that refuses to be asked for usage gets the app's request, and is not asked again", async (t) => {
  const { provider, post, sent } = await setUp(t);
  provider.will({ status: 400, json: {} }, wire.chatStream({ usage: false }), wire.chatStream({ usage: false }));
  for (const _ of [1, 2]) assert.match(await (await post(STREAMED_ASK)).text(), /\[DONE]/);
  assert.deepEqual(
    provider.requests.map((request) => request.text.includes("include_usage")),
    [true, false, false],
  );
  assert.deepEqual(
    (await sent()).map((event) => event.status),
    ["ok", "ok"],
  );
});

test("the first chunk reaches the app before the rest is sent", async (t) => {
  const { provider, post, sent } = await setUp(t);
  const rest = gate();
  const reply = wire.chatStream();
  reply.parts.splice(1, 0, rest);
  provider.will(reply);
  const reader = (await post(STREAMED_ASK)).body.getReader();
  assert.match(String(Buffer.from((await reader.read()).value)), /swordfish/);
  rest.open();
  while (!(await reader.read()).done);
  assert.equal((await sent())[0].status, "ok");
});

for (const way of ["text", "body"]) {
  test(`a connection that breaks throws what fetch throws, by ${way}`, async (t) => {
    const { provider, post, sent } = await setUp(t);
    const broken = gate();
    provider.will(wire.sse(wire.chatChunks().slice(0, 2), broken, HANG_UP));
    const response = await post(STREAMED_ASK);
    broken.open();
    await assert.rejects(WAYS_TO_READ[way](response), { name: "TypeError", message: "terminated" });
    assert.equal((await sent())[0].status, "incomplete");
  });
}

test("a stream that is aborted between reads is reported at once", async (t) => {
  const { provider, post, inbox } = await setUp(t);
  provider.will(wire.sse(wire.chatChunks().slice(0, 2), NEVER));
  const aborter = new AbortController();
  const reader = (await post(STREAMED_ASK, undefined, { signal: aborter.signal })).body.getReader();
  await reader.read();
  aborter.abort();
  await waitFor(() => inbox.events[0]?.status === "incomplete");
  await assert.rejects(reader.read(), { name: "AbortError" });
});

for (const [when, use] of [
  ["unread", () => {}],
  ["half read", (response) => response.body.getReader().read()],
]) {
  test(`a response that the app drops ${when} is reported, and its connection closed`, async (t) => {
    const { provider, post, inbox } = await setUp(t);
    provider.will(wire.sse(wire.chatChunks().slice(0, 2), NEVER));
    await post(STREAMED_ASK).then(use);
    await waitFor(() => globalThis.gc() || inbox.events[0]?.status === "incomplete");
    await provider.requests[0].closed;
  });
}

test("a stream outlives the response that the app took it from", async (t) => {
  const { provider, post, sent } = await setUp(t);
  const rest = gate();
  const reply = wire.chatStream();
  reply.parts.splice(1, 0, rest);
  provider.will(reply);
  const body = await post(STREAMED_ASK).then((response) => response.body);
  let collections = 0;
  await waitFor(() => globalThis.gc() || ++collections > 3);
  rest.open();
  assert.match(await text(body), /\[DONE]/);
  assert.deepEqual((await sent()).map(usageOf), [CHAT_USAGE]);
});

test("other traffic is passed on untouched", async (t) => {
  const { book, sent } = await setUp(t);
  const response = new Response("{}");
  const inner = t.mock.fn(async () => response);
  const calls = [["/relative"], ["http://127.0.0.1/v1/models"], ["http://127.0.0.1/orders", { method: "POST" }]];
  for (const [url, options] of calls) {
    assert.equal(await book.track(inner)(url, options), response);
    assert.equal(inner.mock.calls.at(-1).arguments[1], options);
  }
  assert.ok(!Object.hasOwn(response, "text"));
  assert.deepEqual(await sent(), []);
});

test("an upload to another API's /messages is not held back", async (t) => {
  const { book, sent } = await setUp(t);
  const endless = new Request("http://127.0.0.1/messages", {
    method: "POST",
    body: new ReadableStream(),
    duplex: "half",
  });
  assert.equal((await book.track(async () => new Response(null, { status: 201 }))(endless)).status, 201);
  assert.deepEqual(await sent(), []);
});

test("a call through two wrappers is reported once, under the outer one's provider", async (t) => {
  const { book, provider, sent } = await setUp(t);
  provider.will({ status: 500, json: {} });
  const own = (url, options) => book.fetch(url, { ...options, headers: { "x-own": "1" } });
  await book.track(own, { provider: "acme" })(`${provider.url}/v1/chat/completions`, { method: "POST", body: "{}" });
  assert.deepEqual(
    (await sent()).map((event) => event.provider),
    ["acme"],
  );
});

test("a call through two books is reported once for each server and key", async (t) => {
  const { book, inbox, provider } = await setUp(t);
  provider.will({ status: 500, json: {} });
  const [first, second] = [1, 2].map(() => new Tokenbook({ url: inbox.url, key: "another" }));
  await second
    .track(first.track(book.fetch))(`${provider.url}/v1/chat/completions`, { method: "POST", body: "{}" })
    .then((response) => response.text());
  await Promise.all([book, first, second].map((each) => each.flush()));
  assert.deepEqual(
    [book, first, second].map((each) => each.stats.sent),
    [1, 0, 1],
  );
});

test("node-fetch keeps its own kind of stream", async (t) => {
  const { book, provider, sent } = await setUp(t);
  provider.will(wire.chat(), wire.chatStream());
  const post = (body) =>
    book.track(nodeFetch)(`${provider.url}/v1/chat/completions`, { method: "POST", body: JSON.stringify(body) });
  assert.equal((await (await post(ASK)).json()).model, ASK.model);
  const { body } = await post(STREAMED_ASK);
  assert.equal(typeof body.pipe, "function");
  assert.match(await text(body), /\[DONE]/);
  assert.deepEqual((await sent()).map(usageOf), [CHAT_USAGE, CHAT_USAGE]);
});

test("a request id that the server only echoes is passed over", async (t) => {
  const { provider, post, sent } = await setUp(t);
  provider.will({ ...wire.chat(), headers: { "x-client-request-id": "mine", "x-request-id": "theirs" } });
  await (await post(ASK, undefined, { headers: { "X-Client-Request-Id": "mine" } })).text();
  assert.equal((await sent())[0].upstream_request_id, "theirs");
});

test("Bedrock's frames are read wherever they are cut, and an exception among them is an error", async (t) => {
  const { provider, post, sent } = await setUp(t);
  const usage = { inputTokens: 200, outputTokens: 30 };
  const start = wire.awsFrame("contentBlockDelta", { delta: { text: SECRET } });
  const invoked = wire.messageChunks().map((chunk) => wire.awsFrame("chunk", { bytes: btoa(JSON.stringify(chunk)) }));
  const streams = [
    [start, wire.awsFrame("messageStop", { stopReason: "end_turn" }), wire.awsFrame("metadata", { usage })],
    invoked,
    [start, wire.awsFrame("throttlingException", { message: SECRET }, "exception")],
  ];
  for (const bytes of streams.map((frames) => Buffer.concat(frames))) {
    const headers = { "content-type": "application/octet-stream" }; // as a gateway may send it
    provider.will({ headers, parts: [bytes.subarray(0, 7), bytes.subarray(7, 90), bytes.subarray(90)] });
    assert.deepEqual(Buffer.from(await (await post({}, "/model/m/converse-stream")).arrayBuffer()), bytes);
  }
  assert.deepEqual(
    (await sent()).map((event) => [event.status, usageOf(event)]),
    [
      ["ok", usage],
      ["ok", wire.CLAUDE_USAGE],
      ["error", {}],
    ],
  );
});

test("a long stream gives a small event", async (t) => {
  const { provider, post, sent } = await setUp(t);
  const [first] = wire.chatChunks();
  const chunks = Array.from({ length: 2000 }, (_, count) => ({ ...first, usage: { completion_tokens: count + 1 } }));
  provider.will({ ...wire.sse([]), parts: [wire.sse(chunks).parts.join("")] });
  await (await post({ ...STREAMED_ASK, stream_options: { include_usage: true } })).text();
  const [event] = await sent();
  assert.deepEqual([event.stream.length, usageOf(event)], [2, { completion_tokens: 2000 }]);
});

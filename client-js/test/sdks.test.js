/** The real SDKs, against a provider on loopback. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, streamText } from "ai";
import OpenAI, { toFile } from "openai";
import { gate, HANG_UP, NEVER, setUp } from "./loopback.js";
import * as wire from "./wire.js";
import { ASK, CLAUDE, GEMINI, GPT, MESSAGES, SECRET, STREAMED_ASK, usageOf } from "./wire.js";

const CLAUDE_ASK = { model: CLAUDE, max_tokens: 9, messages: MESSAGES };

async function withSdks(t) {
  const found = await setUp(t);
  const options = { baseURL: `${found.provider.url}/v1`, apiKey: SECRET, fetch: found.book.fetch };
  const openai = new OpenAI({ ...options, maxRetries: 0 });
  const anthropic = new Anthropic({ ...options, baseURL: found.provider.url, maxRetries: 0 });
  return { ...found, options, openai, anthropic };
}

async function joined(stream, textOf = (text) => text) {
  let text = "";
  for await (const chunk of await stream) text += textOf(chunk) ?? "";
  return text;
}

const AI_MODELS = {
  "OpenAI chat": [(options) => createOpenAI(options).chat(GPT), wire.chat, wire.chatStream, wire.CHAT_USAGE],
  Responses: [(options) => createOpenAI(options)(GPT), wire.response, wire.responseStream, wire.RESPONSES_USAGE],
  Anthropic: [
    (options) => createAnthropic(options)(CLAUDE),
    wire.message,
    () => wire.sse(wire.messageChunks()),
    wire.CLAUDE_USAGE,
  ],
  Google: [(options) => createGoogleGenerativeAI(options)(GEMINI), wire.gemini, wire.geminiStream, wire.GEMINI_USAGE],
};

for (const [name, [model, whole, streamed, usage]] of Object.entries(AI_MODELS)) {
  test(`the AI SDK's ${name} provider is reported, whole and streamed`, async (t) => {
    const { provider, options, sent } = await withSdks(t);
    provider.will(whole(), streamed());
    const ask = { model: model(options), messages: MESSAGES };
    assert.equal((await generateText(ask)).text, SECRET);
    assert.equal(await joined(streamText(ask).textStream), SECRET.repeat(5));
    const found = (await sent()).map((event) => [event.status, event.streamed, usageOf(event)]);
    assert.deepEqual(found, [
      ["ok", undefined, usage],
      ["ok", true, usage],
    ]);
  });
}

test("OpenAI's chat and responses are reported, whole and streamed", async (t) => {
  const { provider, openai, sent } = await withSdks(t);
  provider.will(wire.chat(), wire.chatStream(), wire.response(), wire.responseStream());
  assert.equal((await openai.chat.completions.create(ASK)).choices[0].message.content, SECRET);
  const chunks = openai.chat.completions.create(STREAMED_ASK);
  assert.equal(await joined(chunks, (chunk) => chunk.choices[0].delta.content), SECRET.repeat(5));
  assert.equal((await openai.responses.create({ model: GPT, input: SECRET })).output_text, SECRET);
  const events = openai.responses.create({ model: GPT, input: SECRET, stream: true });
  assert.equal(await joined(events, (event) => event.delta), SECRET.repeat(5));
  const usages = [wire.CHAT_USAGE, wire.CHAT_USAGE, wire.RESPONSES_USAGE, wire.RESPONSES_USAGE];
  assert.deepEqual((await sent()).map(usageOf), usages);
});

test("Anthropic's messages are reported, whole and streamed, with the relay's id", async (t) => {
  const { provider, anthropic, sent } = await withSdks(t);
  const headers = { "request-id": "req_1", "x-oneapi-request-id": "relay-1" };
  provider.will({ ...wire.message(), headers }, wire.sse(wire.messageChunks()));
  assert.equal((await anthropic.messages.create(CLAUDE_ASK))._request_id, "req_1");
  assert.equal(await anthropic.messages.stream(CLAUDE_ASK).finalText(), SECRET.repeat(5));
  const events = await sent();
  assert.deepEqual(events.map(usageOf), [wire.CLAUDE_USAGE, wire.CLAUDE_USAGE]);
  assert.equal(events[0].upstream_request_id, "relay-1");
});

test("audio is reported with the model of its form, and speech reaches the app", async (t) => {
  const { provider, openai, sent } = await withSdks(t);
  const usage = { type: "duration", seconds: 9 };
  provider.will({ json: { text: SECRET, usage } }, { headers: { "content-type": "audio/mpeg" }, parts: [SECRET] });
  await openai.audio.transcriptions.create({ model: "whisper-1", file: await toFile(Buffer.from(SECRET), "a.mp3") });
  const speech = await openai.audio.speech.create({ model: "tts-1", voice: "alloy", input: SECRET });
  assert.equal(String(Buffer.from(await speech.arrayBuffer())), SECRET);
  const found = (await sent()).map((event) => [event.model, event.status, usageOf(event)]);
  assert.deepEqual(found, [
    ["whisper-1", "ok", usage],
    ["tts-1", "ok", {}],
  ]);
});

test("a batch's results are reported at the time when it ended, even if they outnumber the queue", async (t) => {
  const { provider, book, sent } = await setUp(t, { maxQueue: 2 });
  const anthropic = new Anthropic({ baseURL: provider.url, apiKey: SECRET, fetch: book.fetch });
  const endedAt = "2027-01-01T00:00:00Z";
  const line = () => JSON.stringify({ custom_id: SECRET, result: { type: "succeeded", message: wire.message().json } });
  provider.will(
    { json: { id: "b1", ended_at: endedAt, results_url: `${provider.url}/v1/messages/batches/b1/results` } },
    { headers: { "content-type": "application/binary" }, parts: [[line(), line(), line()].join("\n")] },
  );
  assert.equal(await joined(anthropic.messages.batches.results("b1"), (one) => one.custom_id), SECRET.repeat(3));
  const found = (await sent()).map((event) => [event.timestamp, event.response.result.message.usage]);
  assert.deepEqual(found, Array(3).fill([endedAt, wire.CLAUDE_USAGE]));
});

test("each of an SDK's retries is its own request", async (t) => {
  const { provider, openai, sent } = await withSdks(t);
  const busy = { status: 429, headers: { "retry-after-ms": "1" }, json: { error: { message: SECRET } } };
  provider.will(busy, { parts: [HANG_UP] }, wire.chat());
  await openai.chat.completions.create(ASK, { maxRetries: 2 });
  const events = await sent();
  assert.deepEqual(
    events.map((event) => event.status),
    ["error", "error", "ok"],
  );
  assert.notEqual(events[0].request_id, events[1].request_id);
});

test("an SDK's errors are its own", async (t) => {
  const { provider, openai, sent } = await withSdks(t);
  provider.will({ status: 400, json: { error: { message: SECRET } } });
  await assert.rejects(openai.chat.completions.create(ASK), { status: 400, message: `400 ${SECRET}` });
  assert.equal((await sent())[0].status, "error");
});

test("a call that times out may be billed, so it is incomplete", async (t) => {
  const { provider, openai, sent } = await withSdks(t);
  provider.will({ parts: [NEVER] });
  await assert.rejects(openai.chat.completions.create(ASK, { timeout: 50 }), OpenAI.APIConnectionTimeoutError);
  assert.equal((await sent())[0].status, "incomplete");
});

test("a stream that the app leaves is closed, and keeps the usage seen so far", async (t) => {
  const { provider, anthropic, sent } = await withSdks(t);
  provider.will(wire.sse(wire.messageChunks().slice(0, 3), NEVER));
  for await (const _ of await anthropic.messages.create({ ...CLAUDE_ASK, stream: true })) break;
  await provider.requests[0].closed;
  const [event] = await sent();
  assert.deepEqual([event.status, usageOf(event).input_tokens], ["incomplete", 200]);
});

test("a flush for waitUntil covers a stream whose request has not even been sent", async (t) => {
  const { book, provider, options, inbox } = await withSdks(t);
  const rest = gate();
  const reply = wire.chatStream();
  reply.parts.splice(2, 0, rest);
  provider.will(reply);
  const response = streamText({ model: createOpenAI(options).chat(GPT), prompt: SECRET }).toTextStreamResponse();
  const flushed = book.flush().then(() => inbox.events.map(usageOf));
  setTimeout(rest.open, 100);
  assert.equal(await response.text(), SECRET.repeat(5));
  assert.deepEqual(await flushed, [wire.CHAT_USAGE]);
});

test("an AI SDK result can be recorded by hand", async (t) => {
  const { book, provider, options, sent } = await withSdks(t);
  provider.will(wire.message());
  book.record(await generateText({ model: createAnthropic({ ...options, fetch })(CLAUDE), prompt: SECRET }));
  const [{ response }] = await sent();
  assert.deepEqual([response.usage.inputTokens, response.response.modelId], [1200, CLAUDE]);
});

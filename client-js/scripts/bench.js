/**
 * Milliseconds that tracking adds to a call, as one JSON line. `python -m bench.client_js` runs it with a server.
 *
 * A tracked and a plain `fetch` take turns against an in-memory provider, so that neither a network nor an SDK's own
 * work drowns the difference. `added_ms` is the difference of their median times, from the call to its last byte.
 * `cpu_ms` is the difference in the whole process's CPU time, so it also holds the parsing, hashing and posting that
 * come later.
 */

import { Tokenbook } from "tokenbook-client";

const WARM_UP_ROUNDS = 4;
const ROUNDS = 10;
const HEAD = { id: "chatcmpl-0123456789abcdefghijklmn", created: 1_800_000_000, model: "gpt-4o-mini" };
const USAGE = { prompt_tokens: 1000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 896 } };
const MESSAGE = { role: "assistant", content: "word ".repeat(100) };
const WHOLE = [JSON.stringify({ ...HEAD, choices: [{ message: MESSAGE, finish_reason: "stop" }], usage: USAGE })];
const CHUNKS = [
  ...Array(100).fill({ choices: [{ delta: { content: "word " }, finish_reason: null }], usage: null }),
  { choices: [{ delta: {}, finish_reason: "stop" }], usage: null },
  { choices: [], usage: USAGE },
];
const STREAM = [...CHUNKS.map((chunk) => `data: ${JSON.stringify({ ...HEAD, ...chunk })}\n\n`), "data: [DONE]\n\n"];

const book = new Tokenbook();
let callsMade = 0;

function provider(streamed) {
  const parts = (streamed ? STREAM : WHOLE).map((part) => Buffer.from(part));
  const headers = { "content-type": streamed ? "text/event-stream" : "application/json" };
  return async () => new Response(ReadableStream.from(parts), { headers });
}

/** About four characters a token, in messages of 500 tokens. */
function prompt(tokens, streamed) {
  const content = 'The "quick" brown fox jumps over the lazy dog.\n'.repeat(50).slice(0, 2000);
  const messages = Array.from({ length: tokens / 500 }, (_, index) => ({ role: index ? "user" : "system", content }));
  return JSON.stringify({ messages, model: HEAD.model, stream: streamed || undefined });
}

async function readAsStream(response) {
  const reader = response.body.getReader();
  while (!(await reader.read()).done);
}

async function timeRound(fetch, body, read, calls) {
  const times = [];
  const cpuBefore = process.cpuUsage();
  while (times.length < calls) {
    const started = performance.now();
    await read(await fetch("http://127.0.0.1/v1/chat/completions", { method: "POST", body }));
    times.push(performance.now() - started);
  }
  await book.flush();
  const { user, system } = process.cpuUsage(cpuBefore);
  return { times, cpuMs: (user + system) / 1000 / calls };
}

function median(values) {
  return values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)];
}

async function measure(tokens, { streamed = false, read = streamed ? readAsStream : (reply) => reply.json() } = {}) {
  const calls = streamed || tokens > 1000 ? 50 : 500;
  const sides = [provider(streamed), book.track(provider(streamed))].map((fetch) => ({ fetch, rounds: [] }));
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round += 1) {
    for (const { fetch, rounds } of sides) {
      const timed = await timeRound(fetch, prompt(tokens, streamed), read, calls);
      if (round >= 0) rounds.push(timed);
    }
    callsMade += calls;
  }
  const added = (figures) => {
    const [plain, tracked] = sides.map(({ rounds }) => median(rounds.flatMap(figures)));
    return Number((tracked - plain).toFixed(3));
  };
  return { added_ms: added((round) => round.times), cpu_ms: added((round) => round.cpuMs) };
}

const figures = await book.session({ id: "bench", user: "u1" }, async () => ({
  ordinary_call: await measure(1000),
  ordinary_call_read_as_a_stream: await measure(1000, { read: readAsStream }), // as the AI SDK reads it
  "100k_token_prompt": await measure(100_000),
  stream_of_100_chunks: await measure(1000, { streamed: true }),
  "100k_token_prompt_streamed": await measure(100_000, { streamed: true }),
}));
figures.ordinary_call_with_no_session = await measure(1000);
figures.stream_with_no_session = await measure(1000, { streamed: true });
if (book.stats.sent !== callsMade) throw new Error(`Not every call was reported: ${JSON.stringify(book.stats)}`);
console.log(JSON.stringify(figures));

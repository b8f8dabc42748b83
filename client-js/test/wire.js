/** What providers send. Every call has 1,200 input tokens, 1,000 of them read from the cache, and 30 output tokens. */

import { randomUUID } from "node:crypto";

export const SECRET = "swordfish"; // in every prompt, answer and key
export const MESSAGES = [{ role: "user", content: `The password is ${SECRET}.` }];
export const GPT = "gpt-4o-mini";
export const CLAUDE = "claude-sonnet-4-6";
export const GEMINI = "gemini-2.5-flash";
export const ASK = { model: GPT, messages: MESSAGES };
export const STREAMED_ASK = { ...ASK, stream: true };

export const CHAT_USAGE = {
  prompt_tokens: 1200,
  completion_tokens: 30,
  prompt_tokens_details: { cached_tokens: 1000 },
};
export const RESPONSES_USAGE = { input_tokens: 1200, output_tokens: 30, input_tokens_details: { cached_tokens: 1000 } };
export const CLAUDE_USAGE = { input_tokens: 200, cache_read_input_tokens: 1000, output_tokens: 30 };
export const GEMINI_USAGE = { promptTokenCount: 1200, cachedContentTokenCount: 1000, candidatesTokenCount: 30 };

export function sse(chunks, ...tail) {
  const parts = chunks.map(
    (chunk) => `${chunk.type ? `event: ${chunk.type}\n` : ""}data: ${JSON.stringify(chunk)}\n\n`,
  );
  return { headers: { "content-type": "text/event-stream" }, parts: [...parts, ...tail] };
}

export function chat(content = SECRET) {
  const choices = [{ index: 0, finish_reason: "stop", message: { role: "assistant", content } }];
  return {
    json: { id: `chatcmpl-${randomUUID()}`, object: "chat.completion", model: GPT, choices, usage: CHAT_USAGE },
  };
}

export function chatChunks({ usage = true, content = SECRET } = {}) {
  const base = { id: `chatcmpl-${randomUUID()}`, object: "chat.completion.chunk", model: GPT };
  const word = { index: 0, delta: { role: "assistant", content }, finish_reason: null };
  const choices = [...Array(5).fill(word), { index: 0, delta: {}, finish_reason: "stop" }];
  const chunks = choices.map((choice) => ({ ...base, choices: [choice], usage: usage ? null : undefined }));
  return usage ? [...chunks, { ...base, choices: [], usage: CHAT_USAGE }] : chunks;
}

export function chatStream(options) {
  return sse(chatChunks(options), "data: [DONE]\n\n");
}

export function response(fields) {
  const content = [{ type: "output_text", text: SECRET, annotations: [] }];
  const output = [{ id: "msg_1", type: "message", role: "assistant", status: "completed", content }];
  const head = { id: `resp_${randomUUID()}`, object: "response", created_at: 1_800_000_000, model: GPT };
  return { json: { ...head, status: "completed", output, usage: RESPONSES_USAGE, ...fields } };
}

export function responseStream() {
  const final = response().json;
  return sse([
    { type: "response.created", response: { ...final, status: "in_progress", output: [], usage: null } },
    { type: "response.output_item.added", output_index: 0, item: { id: "msg_1", type: "message" } },
    ...Array(5).fill({ type: "response.output_text.delta", item_id: "msg_1", delta: SECRET }),
    { type: "response.completed", response: final },
  ]);
}

export function message() {
  const head = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model: CLAUDE };
  return { json: { ...head, stop_reason: "end_turn", content: [{ type: "text", text: SECRET }], usage: CLAUDE_USAGE } };
}

export function messageChunks() {
  const start = { ...message().json, content: [], stop_reason: null, usage: { ...CLAUDE_USAGE, output_tokens: 1 } };
  return [
    { type: "message_start", message: start },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    ...Array(5).fill({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text: SECRET } }),
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 30 } },
    { type: "message_stop" },
  ];
}

export function gemini() {
  const candidates = [{ content: { role: "model", parts: [{ text: SECRET }] }, finishReason: "STOP" }];
  return { json: { responseId: randomUUID(), modelVersion: GEMINI, candidates, usageMetadata: GEMINI_USAGE } };
}

export function geminiStream() {
  const final = gemini().json;
  return sse([...Array(4).fill({ ...final, candidates: [{ content: { parts: [{ text: SECRET }] } }] }), final]);
}

/** One of Bedrock's frames. The client does not read its checksums. */
export function awsFrame(kind, payload, messageType = "event") {
  const name = `:${messageType}-type`;
  const headers = Buffer.from([name.length, ...Buffer.from(name), 7, 0, kind.length, ...Buffer.from(kind)]);
  const frame = Buffer.concat([Buffer.alloc(12), headers, Buffer.from(JSON.stringify(payload)), Buffer.alloc(4)]);
  frame.writeUInt32BE(frame.length, 0);
  frame.writeUInt32BE(headers.length, 4);
  return frame;
}

/** All the usage that an event holds, later counts over earlier ones. */
export function usageOf(event) {
  const bodies = (event.stream ?? [event.response]).map(
    (body) => body.message ?? body.response ?? body.metadata ?? body,
  );
  return Object.assign({}, ...bodies.map((body) => body.usage ?? body.usageMetadata));
}

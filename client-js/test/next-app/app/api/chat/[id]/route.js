import OpenAI from "openai";
import { Tokenbook } from "tokenbook-client";
import { withTokenbook } from "tokenbook-client/next";

// With no time at exit, only the flush after the response can deliver the last call.
const book = new Tokenbook({ exitTimeoutMs: 0 });
const openai = new OpenAI({ fetch: book.fetch });

/** Its call is made only when the body is read, after the handler has returned. */
async function* answer(messages) {
  yield "Thinking. ";
  await new Promise((resolve) => setTimeout(resolve, 20));
  yield "Answer: ";
  for await (const chunk of await openai.chat.completions.create({ model: "gpt-4o-mini", messages, stream: true })) {
    yield chunk.choices[0].delta.content ?? "";
  }
}

async function chat(request) {
  const { messages } = await request.json();
  return new Response(ReadableStream.from(encoded(answer(messages))));
}

async function* encoded(texts) {
  for await (const text of texts) yield Buffer.from(text);
}

export const POST = withTokenbook(book, chat, (request) => ({ user: request.nextUrl.searchParams.get("user") }));

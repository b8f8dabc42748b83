/** The published types fit those of the SDKs and Express. This file is compiled and never run. */

import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import express, { type Request } from "express";
import OpenAI from "openai";
import { Tokenbook } from "tokenbook-client";
import { withTokenbook } from "tokenbook-client/next";

const book = new Tokenbook();
const openai = new OpenAI({ fetch: book.fetch });
new Anthropic({ fetch: book.track(fetch, { provider: "acme" }) });
createOpenAI({ fetch: book.fetch });

const answer = await book.session({ id: 42, tags: { beta: true } }, () => openai.responses.create({ model: "m" }));
book.record(answer, { provider: "groq", session_id: answer.id });

express()
  .use(book.middleware())
  .use(book.middleware((request: Request) => ({ id: request.get("x-chat") })));

export const POST = withTokenbook(book, async (request) => Response.json(await request.json()));

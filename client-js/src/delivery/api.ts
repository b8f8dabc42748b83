/** The events API: where it is, how to post to it, and what its answers mean. */

import * as http from "node:http";
import * as https from "node:https";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { fields, isFilled, parse } from "../json.js";

const TIMEOUT_MS = 10_000;
const MAX_RETRY_AFTER_MS = 600_000;
export const GZIP = { level: 3 };

/** An HTTP response, or why none came. */
export type Reply = { status: number; body: string; retryAfter?: string } | { error: string };

export type Answer =
  /** The server has the batch, but for the events that it rejected with these causes. */
  | { kind: "taken"; rejections: string[] }
  /** The server will not take the batch whole. Its halves may do. */
  | { kind: "too much"; reason: string }
  /** The batch should be sent again. `refused` means that the URL or the key is the likely cause. */
  | { kind: "not delivered"; reason: string; refused: boolean; retryAfterMs: number };

export class EventsApi {
  readonly url: string;
  readonly key: string;
  readonly headers: Record<string, string>;

  constructor(url?: string, key?: string) {
    const base = (url || process.env.TOKENBOOK_URL || "").trim();
    this.key = (key || process.env.TOKENBOOK_KEY || "").trim();
    if (!/^https?:\/\//i.test(base) || !URL.canParse(base)) {
      throw new TypeError("Give the server's address, such as http://127.0.0.1:8000, as `url` or TOKENBOOK_URL.");
    }
    if (!/^[ -~]+$/.test(this.key)) {
      throw new TypeError("Give an ingest key as `key` or TOKENBOOK_KEY. `tokenbook create_key PROJECT` makes one.");
    }
    this.url = new URL(`${base.replace(/(\/api\/v1\/events)?\/*$/, "")}/api/v1/events`).href;
    this.headers = {
      Authorization: `Bearer ${this.key}`,
      "Content-Type": "application/json",
      "Content-Encoding": "gzip",
      "User-Agent": "tokenbook-client-js",
      Connection: "close", // one that was kept open is often dead when a serverless instance thaws
    };
  }

  /** Not by `fetch`, which apps and frameworks patch, and whose sockets keep a finished process alive. */
  async post(json: string): Promise<Reply> {
    try {
      const response = await this.#request(await promisify(gzip)(json, GZIP));
      const body = await text(response);
      return { status: response.statusCode ?? 0, body, retryAfter: response.headers["retry-after"] };
    } catch (error) {
      return { error: String(fields(error).code ?? error) };
    }
  }

  #request(body: Buffer): Promise<http.IncomingMessage> {
    const { request } = this.url.startsWith("https:") ? https : http;
    const options = { method: "POST", headers: this.headers, signal: AbortSignal.timeout(TIMEOUT_MS) };
    return new Promise((resolve, reject) => {
      request(this.url, options, resolve)
        .on("socket", (socket) => socket.unref())
        .on("error", reject)
        .end(body);
    });
  }
}

export function readReply(reply: Reply): Answer {
  if ("error" in reply) return { kind: "not delivered", reason: reply.error, refused: false, retryAfterMs: 0 };
  const { status } = reply;
  const answer = fields(parse(reply.body));
  const rejected = Array.isArray(answer.rejected) ? answer.rejected : [];
  if (status === 202 || status === 204 || (status === 200 && "accepted" in answer) || rejected.length > 0) {
    return { kind: "taken", rejections: rejected.map((rejection) => String(fields(rejection).error)) };
  }
  if (status === 413 || (status === 400 && isFilled(answer))) {
    return { kind: "too much", reason: `HTTP ${status} ${JSON.stringify(answer)}` };
  }
  const refused = status < 500 && status !== 408 && status !== 429;
  const advice = status === 401 || status === 403 ? "check the ingest key" : "check the URL";
  const reason = refused ? `HTTP ${status}; ${advice}` : `HTTP ${status}`;
  return { kind: "not delivered", reason, refused, retryAfterMs: waitMs(reply.retryAfter ?? "") };
}

/** How long a Retry-After header, in seconds or as a date, says to wait. */
function waitMs(retryAfter: string): number {
  const ms = Number.isNaN(Number(retryAfter)) ? Date.parse(retryAfter) - Date.now() : Number(retryAfter) * 1000;
  return Math.min(ms || 0, MAX_RETRY_AFTER_MS);
}

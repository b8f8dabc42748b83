/** Reads the arguments of `fetch`, in any of their forms. */

import { COMPLETIONS, MODEL_CALL, MODEL_CALL_IF_NAMED } from "../endpoints.js";
import { fields, type Json, parse } from "../json.js";
import { RULES } from "../rules.js";

export type FetchInput = string | URL | Request;

/** By its fields, since undici and node-fetch have classes of their own. */
export function requestIn(input: FetchInput): Request | undefined {
  return typeof input === "object" && "url" in input ? input : undefined;
}

/** Undefined if it is not a whole URL, which is for `fetch` to refuse. */
export function urlOf(input: FetchInput): URL | undefined {
  try {
    return new URL(requestIn(input)?.url ?? String(input));
  } catch {
    return undefined;
  }
}

export function mayBeModelCall(url: URL): boolean {
  return MODEL_CALL.test(url.pathname) || MODEL_CALL_IF_NAMED.test(url.pathname);
}

export function isModelCall(url: URL, body: string): boolean {
  return MODEL_CALL.test(url.pathname) || body.includes('"model"') || body.includes('"agent"');
}

/** A body as JSON text. Of a form, only the fields that bear on its price. A stream cannot be read, and gives "". */
export function bodyText(body: RequestInit["body"]): string {
  if (typeof body === "string") return body;
  if (body instanceof ArrayBuffer) return Buffer.from(body).toString();
  if (ArrayBuffer.isView(body)) return Buffer.from(body.buffer, body.byteOffset, body.byteLength).toString();
  return isForm(body)
    ? JSON.stringify({ model: body.get("model") ?? undefined, stream: body.get("stream") === "true" })
    : "";
}

function isForm(body: unknown): body is FormData {
  return Object.prototype.toString.call(body) === "[object FormData]";
}

/** The same for a `Request`, which stays unread. An upload to what may be another API is left alone. */
export async function bodyTextOf(url: URL, request: Request): Promise<string> {
  const type = request.headers.get("content-type") ?? "";
  if (/json|^text\/plain/i.test(type)) return request.clone().text();
  if (!MODEL_CALL.test(url.pathname)) return "";
  return /^multipart\//i.test(type) ? bodyText(await request.clone().formData()) : request.clone().text();
}

/** For a chat stream that would carry no usage: its model, and its body with the usage asked for. */
export function askingForUsage(url: URL, body: string): { model: string; body: string } | undefined {
  if (!COMPLETIONS.test(url.pathname) || !body.includes('"stream"')) return undefined;
  if (RULES.endpoints.hosts_that_always_send_usage.includes(url.hostname)) return undefined;
  const request: Json = fields(parse(body));
  const options = fields(request.stream_options);
  if (request.stream !== true || options.include_usage) return undefined;
  const model = String(request.model);
  if (!("stream_options" in request)) {
    return { model, body: `${body.trimEnd().slice(0, -1)},"stream_options":{"include_usage":true}}` };
  }
  return { model, body: JSON.stringify({ ...request, stream_options: { ...options, include_usage: true } }) };
}

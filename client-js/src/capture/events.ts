/** Finishing an event, and making one from a response handed over by the app. */

import { randomUUID } from "node:crypto";
import { fields, isObject, type Json } from "../json.js";
import { RULES } from "../rules.js";
import { scrub, scrubUsage, unwrapped } from "./scrub.js";
import { Summary } from "./summary.js";

/** Some servers reuse shorter ids, such as chatcmpl-42. */
export const UNIQUE_ID_LENGTH = RULES.limits.unique_id_length;
const INPUT_COUNT = /^(?!max).*(input|prompt)_?token(s|_?count)$/i;

/** An event's response, or each version of it in its stream. */
export function responses(event: Json): Json[] {
  const bodies = Array.isArray(event.stream) ? event.stream : [fields(event.response)];
  return bodies.map(unwrapped);
}

export function responseId(event: Json): string {
  for (const body of responses(event)) {
    const key = RULES.keys.ids.find((name) => body[name]);
    if (key) return String(body[key]);
  }
  return "";
}

/** Given before an event is first sent, so that sending it again cannot count it twice. */
export function newRequestId(): string {
  return `tb-${randomUUID().replaceAll("-", "")}`;
}

/** Without the query and the password, where keys travel. */
export function publicUrl(url: URL): string {
  return url.origin + url.pathname;
}

/** From a response, a list of streamed chunks or a bare usage object. */
export function eventOf(response: unknown, usage?: unknown): Json {
  const event = usage === undefined ? payload(response) : { usage: scrubUsage(usage) };
  const awsId = fields(fields(response).$metadata).requestId;
  if (responseId(event).length < UNIQUE_ID_LENGTH) event.request_id = awsId ?? newRequestId();
  if (!responses(event).some((body) => RULES.keys.times.some((key) => key in body))) {
    event.timestamp = Date.now() / 1000;
  }
  return { ...event, upstream_request_id: awsId ?? fields(response)._request_id };
}

function payload(response: unknown): Json {
  if (Array.isArray(response)) {
    const summary = new Summary();
    for (const chunk of response) summary.add(chunk);
    return { stream: summary.chunks, status: summary.status(true) };
  }
  const body = response ?? {};
  if (!isObject(body) || "then" in body || Symbol.asyncIterator in body) {
    throw new TypeError("record() takes a finished response, its usage or a list of its chunks.");
  }
  const countsInput = Object.keys(body).some((key) => INPUT_COUNT.test(key)) || Number.isInteger(body.input);
  if (countsInput && !RULES.keys.usage_blocks.some((key) => key in body)) {
    return { usage: scrubUsage(body), model: scrub(body).model };
  }
  const origin = fields(body.response_metadata); // where LangChain keeps what the provider said
  const said = { id: origin.id, model: origin.model_name, service_tier: origin.service_tier };
  return { response: { ...scrub(withGetters(body)), ...scrub(said) } };
}

/** The AI SDK's results keep these two behind getters of their class. */
function withGetters(body: Json): Json {
  return { ...body, usage: body.usage, response: body.response };
}

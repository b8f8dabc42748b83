/** What a stream said about usage, in constant memory. */

import { fields, isFilled, type Json } from "../json.js";
import { RULES } from "../rules.js";
import { BEDROCK_METRICS, holds, scrub } from "./scrub.js";

export type Status = "ok" | "error" | "incomplete";

const MAX_CHUNKS = RULES.limits.stream_chunks;

/** Keeps the first chunk and the latest of each shape. Counts are cumulative, so the rest add nothing. */
export class Summary {
  finished = false;
  #failed = false;
  #stopped = false;
  #chunks = new Map<string, Json>();

  get chunks(): Json[] {
    return [...this.#chunks.values()];
  }

  add(raw: unknown): void {
    const chunk = scrub(raw);
    if (!isFilled(chunk)) return;
    const kind = String(chunk.type ?? chunk.event_type);
    if (kind === "error" || kind === "response.failed" || holds(chunk, ["error"])) this.#failed = true;
    if (kind !== "message_start" && holds(chunk, RULES.keys.stop_reasons)) this.#stopped = true;
    const hasFinalUsage = holds(chunk, RULES.keys.usage_blocks) && (this.#stopped || isUsageReport(chunk));
    if (hasFinalUsage || RULES.last_events.includes(kind) || BEDROCK_METRICS in chunk) this.finished = true;

    const shape = this.#chunks.size ? kind + shapeOf(chunk) : "first"; // the first says when the response began
    this.#chunks.delete(shape);
    this.#chunks.set(shape, chunk);
    if (this.#chunks.size > MAX_CHUNKS) {
      const middle = [...this.#chunks.keys()][MAX_CHUNKS / 2]; // the opening and closing chunks matter most
      this.#chunks.delete(middle as string);
    }
  }

  status(readToEnd: boolean): Status {
    if (this.#failed) return "error";
    return this.finished || (this.#stopped && readToEnd) ? "ok" : "incomplete";
  }
}

/** The closing chunk of a chat or Converse stream, which some providers send without a stop reason. */
function isUsageReport(chunk: Json): boolean {
  const isChat = "usage" in chunk && !("type" in chunk) && !("event_type" in chunk);
  return "metadata" in chunk || (isChat && ("cost" in fields(chunk.usage) || !isFilled(chunk.choices)));
}

/** A chunk's keys, and which of its values are null or empty. Two chunks that differ only in a count share one. */
function shapeOf(chunk: Json): string {
  return JSON.stringify(chunk, (_, value) => (typeof value === "object" ? value : Boolean(value)));
}

/** Keyed hashes of a prompt, from which the server can tell where it changed. `docs/fingerprint.md` has the scheme. */

import { createHash } from "node:crypto";
import { isObject } from "../json.js";
import { Hmac } from "./hmac.js";
import { type Prompt, sortedByCodePoint } from "./prompt.js";

const MAX_SPACED_MARKS = 48;
const LAST_MARKS = 8;
// Lengths of hashes, in characters
const SHORT_MARK = 2;
const LONG_MARK = 8;
const PART_HASH = 6;
const KEY_HASH = 4;
/** The last replies at which a history is hashed, to find the call that it continues in spite of other processes. */
export const REPLIES_HASHED = 8;

export class FingerprintKey extends Hmac {
  /** Most prompts lack most parts, and the hash of an absent part is always the same. */
  #absent = new Map<string, string>();

  constructor(ingestKey: string) {
    super(createHash("sha256").update(`fingerprint:${ingestKey}`).digest());
  }

  hash(name: string, lines = ""): string {
    if (lines) return this.#compute(name, lines);
    const hash = this.#absent.get(name) ?? this.#compute(name, "");
    this.#absent.set(name, hash);
    return hash;
  }

  #compute(name: string, lines: string): string {
    return this.finish(this.start().update(`${name}\n${lines}`)).slice(0, PART_HASH);
  }
}

export class HashedPrompt {
  readonly prompt: Prompt;
  readonly head: string;
  readonly systemMessages: string;
  #key: FingerprintKey;
  #startBytes: number;
  #messageBytes = 0;
  #beforeReply: number;
  #marks: number[];
  #byCount = new Map<number, string>();

  constructor(prompt: Prompt, key: FingerprintKey) {
    this.prompt = prompt;
    this.#key = key;
    const system = lines(prompt.system);
    const tools = lines(prompt.tools);
    const systemMessages = lines(prompt.systemMessages);
    this.head = this.#head(system, tools);
    this.systemMessages = key.hash("system_messages", systemMessages);
    this.#startBytes = Buffer.byteLength(system) + Buffer.byteLength(tools) + Buffer.byteLength(systemMessages);
    this.#beforeReply = prompt.replies.at(-1)?.start ?? 0;
    this.#marks = markedPositions(prompt.messages.length, this.#beforeReply);
    this.#hashMessages();
  }

  /** The hash of the first `count` messages, where `count` is a mark or the start of one of the last replies. */
  ofFirst(count: number): string {
    return this.#byCount.get(count) ?? "";
  }

  fingerprint(responseId: string): Record<string, string> {
    const { systemMessages, messages, canBeStored, previousId, conversationId } = this.prompt;
    const parts: Record<string, string> = { tb2: this.head };
    const providerHoldsHistory = previousId || conversationId;
    if (systemMessages.length + messages.length > 0 && !providerHoldsHistory) parts.tb2_history = this.#history();
    if (canBeStored) {
      const ids = [conversationId || previousId, conversationId || responseId];
      parts.tb2_link = ids.map((id) => id && this.#key.hash("id", line(id))).join(".");
    }
    return parts;
  }

  #hashMessages(): void {
    const replyStarts = this.prompt.replies.slice(-REPLIES_HASHED).map((reply) => reply.start);
    const wanted = new Set([...this.#marks, ...replyStarts]);
    const running = this.#key.start().update("messages\n");
    for (const [index, message] of this.prompt.messages.entries()) {
      const bytes = Buffer.from(line(message));
      running.update(bytes);
      this.#messageBytes += bytes.length;
      if (wanted.has(index + 1)) this.#byCount.set(index + 1, this.#key.finish(running.copy()));
    }
  }

  #head(system: string, tools: string): string {
    const sortedTools = sortedByCodePoint(this.prompt.tools.map((tool) => line(withSortedKeys(tool))));
    return [
      this.#key.hash("key").slice(0, KEY_HASH),
      this.#key.hash("system", system),
      this.#key.hash("tools", tools),
      this.#key.hash("sorted_tools", sortedTools.join("")),
      sortedTools.length,
      this.#key.hash("settings", line(this.prompt.settings)),
    ].join(".");
  }

  #history(): string {
    const { messages, systemMessages } = this.prompt;
    const marks = this.#marks.map((position) => {
      const isLong = position === messages.length || position === this.#beforeReply;
      return this.ofFirst(position).slice(0, isLong ? LONG_MARK : SHORT_MARK);
    });
    const startPercent = Math.floor((this.#startBytes * 100) / (this.#startBytes + this.#messageBytes));
    const counts = [systemMessages.length, messages.length, this.#beforeReply];
    return [this.systemMessages, startPercent, ...counts, marks.join("")].join(".");
  }
}

/** Steps are powers of two, so that histories of different lengths share marks. */
function markedPositions(length: number, beforeReply: number): number[] {
  let step = 1;
  while (length > step * MAX_SPACED_MARKS) step *= 2;
  const positions = [];
  for (let position = 1; position <= length; position += 1) {
    const isLast = position > length - LAST_MARKS;
    if (position === 1 || position === beforeReply || position % step === 0 || isLast) positions.push(position);
  }
  return positions;
}

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value)) return value;
  return Object.fromEntries(sortedByCodePoint(Object.keys(value)).map((key) => [key, withSortedKeys(value[key])]));
}

function lines(values: unknown[]): string {
  return values.map(line).join("");
}

function line(value: unknown): string {
  return `${JSON.stringify(value)}\n`;
}

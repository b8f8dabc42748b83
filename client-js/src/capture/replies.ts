/** Recognises a model's reply when it comes back in a later call's history, whatever its format and framing. */

import { createHash } from "node:crypto";
import { parse } from "../json.js";
import { UNIQUE_ID_LENGTH } from "./events.js";

const MAX_KEPT_BYTES = 256 * 1024;
// In characters
const TEXT_COMPARED = 400;
const UNIQUE_TEXT_LENGTH = 100;

const TEXT = /"(?:text|content)":\s*"([^"\\]*(?:\\.[^"\\]*)*)"/g;
// A Responses stream sends its text in these, and then four more times in full.
const RESPONSES_DELTA = /"response\.output_text\.delta"[^\n]*?"delta":\s*"([^"\\]*(?:\\.[^"\\]*)*)"/g;
const TOOL_CALL_ID = /"(?:id|call_id|toolUseId)":\s*"((?:call|toolu|tooluse)_[\w-]+)"/;
const BEDROCK_CHUNK = /\{"bytes":\s*"([A-Za-z0-9+/=]*)"/g;

/** Hashes of the start of a reply's text, without its white space, and of its first tool call's id. */
export interface Signs {
  hashes: string[];
  /** Those that are too long for another conversation to have by chance. */
  unique: string[];
}

/** Keeps the start of a response, until the call's event is made. */
export class ReplyStart {
  size = 0;
  #parts: Buffer[] = [];

  add(data: Buffer): void {
    if (this.size >= MAX_KEPT_BYTES) return;
    this.#parts.push(data);
    this.size += data.length;
  }

  signs(): Signs {
    const text = Buffer.concat(this.#parts, Math.min(this.size, MAX_KEPT_BYTES)).toString();
    const bedrockChunks = captures(text, BEDROCK_CHUNK).map((chunk) => Buffer.from(chunk, "base64"));
    return signsOf(bedrockChunks.join("") || text);
  }
}

export function signsOfMessages(messages: unknown[]): Signs {
  return signsOf(JSON.stringify(messages));
}

function signsOf(json: string): Signs {
  const escaped = captures(json, RESPONSES_DELTA).join("") || captures(json, TEXT).join("");
  const whole = String(parse(`"${escaped}"`) ?? "");
  const signs: Signs = { hashes: [], unique: [] };
  addSign(signs, whole.replace(/\s+/g, "").slice(0, TEXT_COMPARED), UNIQUE_TEXT_LENGTH);
  addSign(signs, TOOL_CALL_ID.exec(json)?.[1], UNIQUE_ID_LENGTH);
  return signs;
}

function addSign(signs: Signs, text: string | undefined, uniqueLength: number): void {
  if (!text) return;
  const hash = createHash("sha256").update(text).digest("base64url");
  signs.hashes.push(hash);
  if (text.length >= uniqueLength) signs.unique.push(hash);
}

function captures(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), (match) => match[1] ?? "");
}

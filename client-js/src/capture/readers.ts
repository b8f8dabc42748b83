/** Readers of a response's bytes as they pass to the app, one for each way of framing them. */

import { fields, isFilled, type Json, parse } from "../json.js";
import { scrub } from "./scrub.js";
import { type Status, Summary } from "./summary.js";

/** A response's part of an event. */
export type Outcome = { response?: Json; stream?: Json[]; status: Status };

export const NO_BYTES: Buffer = Buffer.alloc(0);

export abstract class Reader {
  /** Of message text, waiting in memory for `result`. */
  heldBytes = 0;
  protected summary = new Summary();

  /** Returns the bytes that the app should get. */
  abstract feed(data: Buffer): Buffer;

  /** At the end of the body: the bytes that the app is still owed. */
  drain(): Buffer {
    return NO_BYTES;
  }

  result(readToEnd: boolean): Outcome {
    return { stream: this.summary.chunks, status: this.summary.status(readToEnd) };
  }
}

/** Only collects, so that parsing waits until the app has its answer. */
export class WholeBody extends Reader {
  #parts: Buffer[] = [];

  feed(data: Buffer): Buffer {
    this.#parts.push(data);
    this.heldBytes += data.length;
    return data;
  }

  bytes(): Buffer {
    return Buffer.concat(this.#parts);
  }

  override result(readToEnd: boolean): Outcome {
    const data = this.bytes();
    const text = data.toString().trimStart(); // which also removes a byte order mark
    const body = parse(text);
    if (Array.isArray(body)) {
      // Gemini's stream without alt=sse
      for (const chunk of body) this.summary.add(chunk);
      return super.result(readToEnd);
    }
    if (body === undefined && /^data:/m.test(text)) {
      // A relay's stream under another media type
      const events = new ServerSentEvents();
      events.feed(data);
      events.drain();
      return events.result(readToEnd);
    }
    const response = scrub(body);
    if ("error" in response) return { response, status: "error" };
    return { response, status: readToEnd || body !== undefined ? "ok" : "incomplete" };
  }
}

/** Speech or a picture, which has no usage in it and may be large. */
class Media extends Reader {
  feed(data: Buffer): Buffer {
    return data;
  }

  override result(readToEnd: boolean): Outcome {
    return { response: {}, status: readToEnd ? "ok" : "incomplete" };
  }
}

/** Cuts bytes into records, each with its ending. A record is a Latin-1 string: one character for each byte. */
class Splitter {
  #ending: RegExp;
  #start = "";
  /** The last two bytes, since an ending may be split between chunks. */
  #tail = "";

  constructor(ending: RegExp) {
    this.#ending = ending;
  }

  split(data: Buffer): string[] {
    const text = this.#tail + data.toString("latin1");
    const records = [];
    let from = 0;
    this.#ending.lastIndex = 0;
    while (this.#ending.test(text)) {
      records.push(this.#start + text.slice(from, this.#ending.lastIndex));
      this.#start = "";
      from = this.#ending.lastIndex;
    }
    const tailFrom = Math.max(from, text.length - 2);
    this.#start += text.slice(from, tailFrom);
    this.#tail = text.slice(tailFrom);
    return records;
  }

  /** The last record, if it has no ending. */
  rest(): string {
    return this.#start + this.#tail;
  }
}

function parseRecord(record: string): unknown {
  return parse(Buffer.from(record, "latin1").toString());
}

const BLANK_LINE = /\n\r?\n|\r\r/g;
const LINE_END = /\n/g;
const DATA_LINE = /(?:^|[\r\n])data: ?([^\r\n]*)/g;
// After the opening chunks, which name the response, most hold only text and are not worth parsing.
const OPENING_CHUNKS = 3;
const WORTH_PARSING =
  /"(?:usage\w*|x_groq|response|interaction|\w+[rR]eason|groundingMetadata|amazon-[\w-]+)"\s*:\s*[^n\s]|"error"|\[DONE\]/;

class ServerSentEvents extends Reader {
  protected splitter: Splitter;
  #seen = 0;

  constructor(ending = BLANK_LINE) {
    super();
    this.splitter = new Splitter(ending);
  }

  feed(data: Buffer): Buffer {
    for (const event of this.splitter.split(data)) this.read(event);
    return data;
  }

  override drain(): Buffer {
    this.read(this.splitter.rest());
    return NO_BYTES;
  }

  /** Returns the event's chunk if it was parsed. */
  protected read(event: string): unknown {
    if (this.#seen >= OPENING_CHUNKS && !WORTH_PARSING.test(event)) return undefined;
    const lines = Array.from(event.matchAll(DATA_LINE), (line) => line[1]);
    const data = lines.join("\n") || event; // Gemini sends errors as bare JSON
    if (data.startsWith("[DONE]")) {
      this.summary.finished = true;
      return undefined;
    }
    const chunk = parseRecord(data);
    if (chunk !== undefined) {
      this.#seen += 1;
      this.summary.add(chunk);
    }
    return chunk;
  }
}

const NULL_USAGE = /, ?"usage": ?null/g;

/** A chat stream to whose request we added `include_usage`. The app gets it without the usage that this brings. */
export class UsageHidden extends ServerSentEvents {
  override feed(data: Buffer): Buffer {
    return this.#forTheApp(this.splitter.split(data));
  }

  override drain(): Buffer {
    return this.#forTheApp([this.splitter.rest()]);
  }

  #forTheApp(events: string[]): Buffer {
    const shown = events.filter((event) => !isOnlyUsage(fields(this.read(event))));
    return Buffer.from(shown.join("").replace(NULL_USAGE, ""), "latin1");
  }
}

function isOnlyUsage(chunk: Json): boolean {
  return isFilled(chunk.usage) && !isFilled(chunk.error) && !hasContent(chunk.choices);
}

function hasContent(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return Boolean(value);
  return Object.entries(value).some(([key, item]) => key !== "index" && hasContent(item));
}

/** Hands over each line, parsed, as it passes. A file that does not start as JSON lines do is let by unread. */
export class JsonObjectLines extends Reader {
  #onLine: (line: unknown) => void;
  #splitter = new Splitter(LINE_END);
  #firstCharacter = "";

  constructor(onLine: (line: unknown) => void) {
    super();
    this.#onLine = onLine;
  }

  feed(data: Buffer): Buffer {
    this.#firstCharacter ||= data.toString().trimStart().charAt(0);
    if (this.#firstCharacter === "{") this.#handOver(this.#splitter.split(data));
    return data;
  }

  override drain(): Buffer {
    this.#handOver([this.#splitter.rest()]);
    return NO_BYTES;
  }

  #handOver(lines: string[]): void {
    for (const line of lines) if (line.trim()) this.#onLine(parseRecord(line));
  }
}

const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;
const EVENT_TYPE_HEADER = ":event-type\x07\x00";

/** Bedrock's binary frames: two lengths and a checksum, headers, a JSON payload, another checksum. */
export class AwsEvents extends Reader {
  #buffer = NO_BYTES;

  feed(data: Buffer): Buffer {
    this.#buffer = Buffer.concat([this.#buffer, data]);
    while (this.#buffer.length >= PRELUDE_BYTES) {
      const size = Math.max(this.#buffer.readUInt32BE(0), PRELUDE_BYTES);
      if (size > this.#buffer.length) break;
      const payloadStart = PRELUDE_BYTES + this.#buffer.readUInt32BE(4);
      const headers = this.#buffer.toString("latin1", PRELUDE_BYTES, payloadStart);
      const payload = parse(this.#buffer.toString("utf8", payloadStart, size - CHECKSUM_BYTES));
      this.#buffer = this.#buffer.subarray(size);
      this.summary.add(awsChunk(headers, payload));
    }
    return data;
  }
}

function awsChunk(headers: string, payload: unknown): unknown {
  const value = headers.split(EVENT_TYPE_HEADER)[1]; // its length in one byte, and then its text
  const kind = value?.slice(1, 1 + value.charCodeAt(0));
  if (!kind || kind.endsWith("Exception")) return { error: true };
  if (kind === "chunk") return parse(Buffer.from(String(fields(payload).bytes), "base64").toString());
  return { [kind]: payload };
}

export function readerFor(contentType: string): Reader {
  if (/text\/event-stream/i.test(contentType)) return new ServerSentEvents();
  if (contentType.includes("ndjson")) return new ServerSentEvents(LINE_END);
  if (contentType.includes("amazon.eventstream")) return new AwsEvents();
  return /^(audio|image|video)\//.test(contentType) ? new Media() : new WholeBody();
}

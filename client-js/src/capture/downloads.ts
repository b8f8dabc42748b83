/** GET requests that bring the usage of calls made earlier. Those calls are no turns of the present session. */

import { createHash } from "node:crypto";
import type { Sender } from "../delivery/sender.js";
import { fields, isFilled, type Json, parse } from "../json.js";
import type { Scope } from "../labels.js";
import { RULES } from "../rules.js";
import { safely } from "../safety.js";
import { responseId, responses, UNIQUE_ID_LENGTH } from "./events.js";
import { Exchange } from "./exchange.js";
import { JsonObjectLines, type Reader, WholeBody } from "./readers.js";
import { holds, scrub } from "./scrub.js";

const MAX_END_TIMES = 1000;

/** By the batch's id. Anthropic's results say nothing of when they were made, but its SDK first asks for the batch. */
const endTimes = new Map<unknown, string>();

export interface DownloadRequest {
  url: string;
  provider?: string;
  user?: string;
  tags?: Json;
}

export type DownloadKind = new (sender: Sender, scope: Scope | undefined, request: DownloadRequest) => Exchange;

abstract class Download extends Exchange {
  protected readonly request: DownloadRequest;

  constructor(sender: Sender, scope: Scope | undefined, request: DownloadRequest) {
    super(sender, scope);
    this.request = request;
  }
}

/**
 * A stored response. One that ran in the background reports its usage only here.
 *
 * The server joins it, by the response's id, to the call that started it.
 */
export class Poll extends Download {
  protected event(): Json | undefined {
    const outcome = this.outcome();
    const ranInBackground = responses(outcome).some((body) => isFilled(body.usage) && (body.background || body.agent));
    const { url, provider } = this.request;
    return ranInBackground ? { ...outcome, provider, url: url.slice(0, url.lastIndexOf("/")) } : undefined;
  }
}

/** Each result has a stable id, so the server counts it once however often it is downloaded. */
abstract class Batch extends Download {
  #linesSeen = 0;

  protected event(): undefined {}

  protected report(line: unknown, timestamp: unknown): void {
    this.#linesSeen += 1;
    const response = scrub(line);
    const isResult = RULES.keys.batch_line.some((key) => key in response) && holds(response, RULES.keys.usage_blocks);
    if (!isResult) return; // a request that failed and cost nothing, or a line of some other file
    const event: Json = { ...this.request, response, timestamp };
    if (responseId(event).length < UNIQUE_ID_LENGTH) {
      const place = createHash("sha256").update(`${this.request.url} ${this.#linesSeen}`);
      event.request_id = `tb-${place.digest("hex").slice(0, 32)}`;
    }
    this.sender.submitInBulk(event);
  }
}

/** A file that may hold results, one to a line. */
export class BatchResults extends Batch {
  protected override readerFor(): Reader {
    const endedAt = endTimes.get(this.request.url.replace(/\/$/, "").split("/").at(-2));
    return new JsonObjectLines((line) => this.report(line, endedAt));
  }
}

/** A batch, which says when it ended. Gemini's also holds the results of requests that were sent inline. */
export class BatchStatus extends Batch {
  #body = new WholeBody();

  override complete(): Buffer {
    safely(() => this.#read(fields(parse(this.#body.bytes().toString()))));
    return super.complete();
  }

  protected override readerFor(): Reader {
    return this.#body;
  }

  #read(batch: Json): void {
    if (typeof batch.ended_at === "string") endTimes.set(batch.id, batch.ended_at);
    const [oldest] = endTimes.keys();
    if (endTimes.size > MAX_END_TIMES) endTimes.delete(oldest);
    const details = fields(batch.metadata);
    const results = fields(fields(details.output ?? batch.response).inlinedResponses).inlinedResponses;
    if (!Array.isArray(results)) return;
    for (const result of results) this.report({ key: "", response: fields(result).response }, details.endTime);
  }
}

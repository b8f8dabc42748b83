/** Takes an outbox's events to the server a batch at a time, and backs off when it is away. */

import { warn } from "../safety.js";
import { type EventsApi, type Reply, readReply } from "./api.js";
import { BlockingPoster, block } from "./blocking.js";
import type { Batch, Outbox } from "./outbox.js";

const BATCH_SIZE = 500;
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;
/** A flush cuts our own back-off down to this. */
const SHORTEST_PAUSE_MS = 200;

export class Courier {
  /** The last post was refused for its URL or key, so waiting will not help. */
  wasRefused = false;
  #api: EventsApi;
  #outbox: Outbox;
  #batchSize = BATCH_SIZE;
  #posting: Promise<void> | undefined;
  #failures = 0;
  #backoffUntil = 0;
  #pauseUntil = 0;

  constructor(api: EventsApi, outbox: Outbox) {
    this.#api = api;
    this.#outbox = outbox;
  }

  get isBackingOff(): boolean {
    return performance.now() < Math.max(this.#backoffUntil, this.#pauseUntil);
  }

  /** How long even a flush has to wait before the next post. */
  get pauseMs(): number {
    return Math.max(this.#pauseUntil - performance.now(), 0);
  }

  /** Posts the next batch, or joins the post that is under way. */
  post(): Promise<void> {
    this.#posting ??= this.#postNext().finally(() => {
      this.#posting = undefined;
    });
    return this.#posting;
  }

  /** Posts all that is ready, with the main thread standing still. */
  postAllBlocking(timeoutMs: number, { retry }: { retry: boolean }): void {
    const deadline = performance.now() + timeoutMs;
    const poster = new BlockingPoster();
    for (let batch = this.#nextBatch(); batch; batch = this.#nextBatch()) {
      if (performance.now() + this.pauseMs >= deadline) break;
      block(this.pauseMs);
      this.#settle(batch, poster.post(this.#api, batch.json, deadline - performance.now()));
      if (this.#failures > 0 && (this.wasRefused || !retry)) break;
    }
    poster.close();
  }

  #nextBatch(): Batch | undefined {
    return this.#outbox.batch(this.#batchSize);
  }

  async #postNext(): Promise<void> {
    const batch = this.#nextBatch();
    if (batch) this.#settle(batch, await this.#api.post(batch.json));
  }

  #settle(batch: Batch, reply: Reply): void {
    if (batch.position !== this.#outbox.answered) return; // a blocking post has sent it meanwhile
    const answer = readReply(reply);
    this.wasRefused = answer.kind === "not delivered" && answer.refused;
    if (answer.kind === "not delivered") {
      this.#backOff(answer.reason, answer.retryAfterMs);
    } else if (answer.kind === "too much" && batch.size > 1) {
      this.#batchSize = Math.ceil(batch.size / 2);
    } else {
      this.#delivered(batch, answer.kind === "taken" ? answer.rejections : [answer.reason]);
    }
  }

  #delivered(batch: Batch, rejections: string[]): void {
    this.#outbox.remove(batch, rejections.length);
    this.#batchSize = Math.min(this.#batchSize * 2, BATCH_SIZE);
    this.#failures = 0;
    this.#backoffUntil = 0;
    if (rejections.length > 0) warn(`the server rejected ${rejections.length} events. The first: ${rejections[0]}`);
  }

  #backOff(reason: string, retryAfterMs: number): void {
    const longest = Math.min(FIRST_BACKOFF_MS * 2 ** this.#failures, MAX_BACKOFF_MS);
    this.#backoffUntil = performance.now() + longest * (0.5 + Math.random() / 2);
    this.#pauseUntil = performance.now() + Math.max(retryAfterMs, SHORTEST_PAUSE_MS);
    this.#failures += 1;
    const isWorthLogging = Number.isInteger(Math.log2(this.#failures)); // the 1st, 2nd, 4th, 8th...
    if (isWorthLogging) warn(`cannot send to ${this.#api.url} (${reason}). ${this.#outbox.pending} events wait.`);
  }
}

/** The bounded queue of events that the server has yet to answer for. */

import type { Json } from "../json.js";
import { safely } from "../safety.js";

const MAX_HELD_BYTES = 64 * 1024 * 1024;
/** Two of the largest batches that Anthropic takes. */
const MAX_BULK_EVENTS = 200_000;

/** Makes an event when called, or undefined if there turns out to be nothing to report. */
export type Draft = () => Json | undefined;
export type DropReason = "queue_full" | "rejected" | "unreadable";

export interface Stats {
  sent: number;
  pending: number;
  dropped: Partial<Record<DropReason, number>>;
}

export interface Batch {
  /** How many events were answered for before its first. */
  position: number;
  size: number;
  json: string;
}

export class Outbox {
  /** How many events have left the queue, sent or rejected. */
  answered = 0;
  #capacity: number;
  /** Places beyond the capacity. */
  #bulk = 0;
  /** Each with the bytes that it holds, the oldest first. */
  #drafts = new Map<Draft, number>();
  #heldBytes = 0;
  #ready: string[] = [];
  #dropped: Stats["dropped"] = {};

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get pending(): number {
    return this.#drafts.size + this.#ready.length;
  }

  /** What `answered` will be once all that is ready has left. */
  get readyUpTo(): number {
    return this.answered + this.#ready.length;
  }

  /** `size` is the bytes of prompt and response that the draft holds until it is made into an event. */
  put(draft: Draft, size: number): void {
    if (this.#heldBytes + size > MAX_HELD_BYTES) {
      this.putReady(draft); // better a moment of the caller's time than unbounded memory or a lost event
    } else if (this.#hasRoom()) {
      this.#drafts.set(draft, size);
      this.#heldBytes += size;
    }
  }

  putReady(draft: Draft): void {
    if (this.#hasRoom()) this.#prepare(draft);
  }

  /** A batch's results come faster than they can be sent, so they bring their own room. */
  putInBulk(draft: Draft): void {
    this.#bulk = Math.min(this.#bulk + 1, MAX_BULK_EVENTS);
    this.putReady(draft);
  }

  /** Makes drafts into events, which lets go of their text. Returns false if time ran out with some left. */
  prepare(forMs: number): boolean {
    const until = performance.now() + forMs;
    for (const [draft, size] of this.#drafts) {
      if (performance.now() > until) return false;
      this.#drafts.delete(draft);
      this.#heldBytes -= size;
      this.#prepare(draft);
    }
    return true;
  }

  /** The oldest events. They stay queued until `remove`. */
  batch(maxSize: number): Batch | undefined {
    const events = this.#ready.slice(0, maxSize);
    return events.length > 0 ? { position: this.answered, size: events.length, json: `[${events}]` } : undefined;
  }

  remove(batch: Batch, rejected: number): void {
    this.#ready.splice(0, batch.size);
    this.answered += batch.size;
    this.#bulk = Math.min(this.#bulk, this.pending);
    if (rejected > 0) this.countDrop("rejected", rejected);
  }

  countDrop(reason: DropReason, count = 1): void {
    this.#dropped[reason] = (this.#dropped[reason] ?? 0) + count;
  }

  stats(): Stats {
    const sent = this.answered - (this.#dropped.rejected ?? 0);
    return { sent, pending: this.pending, dropped: { ...this.#dropped } };
  }

  #hasRoom(): boolean {
    if (this.pending < this.#capacity + this.#bulk) return true;
    this.countDrop("queue_full");
    return false;
  }

  #prepare(draft: Draft): void {
    const json = safely(() => JSON.stringify(draft()) ?? "");
    if (json) this.#ready.push(json);
    else if (json === undefined) this.countDrop("unreadable");
  }
}

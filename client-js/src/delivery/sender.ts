/** Decides when events are made and sent: in the background, at a flush, and when the process ends. */

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../json.js";
import type { Scope } from "../labels.js";
import { warn } from "../safety.js";
import type { EventsApi } from "./api.js";
import { Courier } from "./courier.js";
import { type Draft, Outbox, type Stats } from "./outbox.js";
import { processShutdown } from "./shutdown.js";

const INTERVAL_MS = 200;
/** Making events gives the event loop back this often. */
const SLICE_MS = 2;
const POLL_MS = 10;
const SERVER_TIMEOUT_MS = 10_000;
const DROP_LOG_INTERVAL_MS = 10_000;

export interface OpenCall {
  /** The outermost, which on a server is that of the request. */
  readonly scope: Scope | undefined;
  /** It has not ended, and the app is still waiting for it or reading it. */
  readonly isMoving: boolean;
  eventSoFar(): Json | undefined;
  end(): void;
}

export class Sender {
  #outbox: Outbox;
  #courier: Courier;
  #exitTimeoutMs: number;
  #shutdown = processShutdown();
  #openCalls = new Set<OpenCall>();
  #timer: NodeJS.Timeout | undefined;
  #dropsLogged = 0;
  #nextDropLog = 0;

  constructor(api: EventsApi, capacity: number, exitTimeoutMs: number) {
    this.#outbox = new Outbox(capacity);
    this.#courier = new Courier(api, this.#outbox);
    this.#exitTimeoutMs = exitTimeoutMs;
  }

  /** Notes a call that must be reported even if it is still open at exit. */
  expect(call: OpenCall): void {
    this.#openCalls.add(call);
    this.#shutdown.add(this);
  }

  forget(call: OpenCall): void {
    this.#openCalls.delete(call);
    this.#schedule();
  }

  submit(draft: Draft, size: number): void {
    this.#outbox.put(draft, size);
    this.#schedule();
  }

  submitReady(event: Json): void {
    this.#outbox.putReady(() => event);
    this.#schedule();
    if (this.#shutdown.isOver) this.#deliverBlocking({ retry: false }); // from an exit listener that runs after ours
  }

  submitInBulk(event: Json): void {
    this.#outbox.putInBulk(() => event);
    this.#schedule();
  }

  /** Counts an event that could not be made. */
  discard(cause: unknown): void {
    warn(`could not record a call: ${cause}`);
    this.#outbox.countDrop("unreadable");
  }

  stats(): Stats {
    return this.#outbox.stats();
  }

  /** With a `scope`, it does not wait for other scopes' calls to end. */
  async flush(scope: Scope | undefined, timeoutMs = Number.POSITIVE_INFINITY): Promise<boolean> {
    const deadline = performance.now() + timeoutMs;
    await nextTurn(); // an SDK reaches `fetch` some promises after it is called
    const calls = [...this.#openCalls].filter((call) => !scope || call.scope === scope);
    while (calls.some((call) => call.isMoving) && performance.now() < deadline - INTERVAL_MS) await sleep(POLL_MS);
    await this.#prepare();
    this.#reportSoFar(calls.filter((call) => this.#openCalls.has(call)));
    return this.#deliver(Number.isFinite(deadline) ? deadline : performance.now() + SERVER_TIMEOUT_MS);
  }

  /** The process is about to end. */
  finish(): void {
    for (const call of this.#openCalls) call.end();
    this.#deliverBlocking({ retry: true });
    this.#logDrops();
    if (this.#outbox.pending > 0)
      warn(`exiting with ${this.#outbox.pending} events that the server has not confirmed.`);
  }

  /** The process has been told to stop, and the app decides when. It may do so with no further notice. */
  sendWhatIsKnown(): void {
    this.#reportSoFar(this.#openCalls);
    this.#deliverBlocking({ retry: false });
  }

  #reportSoFar(calls: Iterable<OpenCall>): void {
    for (const call of calls) this.#outbox.putReady(() => call.eventSoFar());
  }

  #schedule(): void {
    this.#shutdown.add(this);
    this.#timer ??= setTimeout(() => this.#work(), INTERVAL_MS).unref();
  }

  async #work(): Promise<void> {
    await this.#prepare();
    if (performance.now() >= this.#nextDropLog) this.#logDrops();
    this.#timer = undefined;
    if (this.#outbox.pending === 0) {
      if (this.#openCalls.size === 0) this.#shutdown.remove(this);
      return;
    }
    this.#schedule(); // now, so that drafts do not keep their text for as long as a slow server takes
    const goal = this.#outbox.readyUpTo;
    while (this.#outbox.answered < goal && !this.#courier.isBackingOff) await this.#courier.post();
  }

  async #prepare(): Promise<void> {
    while (!this.#outbox.prepare(SLICE_MS)) await nextTurn();
  }

  async #deliver(deadline: number): Promise<boolean> {
    const goal = this.#outbox.readyUpTo;
    while (this.#outbox.answered < goal) {
      const { pauseMs } = this.#courier;
      if (performance.now() + pauseMs >= deadline) return false;
      if (pauseMs > 0) await sleep(pauseMs);
      await until(deadline, this.#courier.post());
      if (this.#courier.wasRefused) return false;
    }
    return true;
  }

  #deliverBlocking(options: { retry: boolean }): void {
    this.#outbox.prepare(Number.POSITIVE_INFINITY);
    if (this.#outbox.pending > 0) this.#courier.postAllBlocking(this.#exitTimeoutMs, options);
  }

  #logDrops(): void {
    const drops = this.#outbox.stats().dropped.queue_full ?? 0;
    if (drops === this.#dropsLogged) return;
    warn(`the queue is full: ${drops} events dropped so far.`);
    this.#dropsLogged = drops;
    this.#nextDropLog = performance.now() + DROP_LOG_INTERVAL_MS;
  }
}

/** Waits for `work`, but not past the deadline. Its timer keeps the process alive meanwhile. */
function until(deadline: number, work: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, deadline - performance.now());
    work.finally(() => clearTimeout(timer)).then(resolve);
  });
}

/** One HTTP exchange with a provider, from its request to the last byte of its response. */

import type { OpenCall, Sender } from "../delivery/sender.js";
import type { Json } from "../json.js";
import type { Scope } from "../labels.js";
import { safely } from "../safety.js";
import { NO_BYTES, type Outcome, type Reader, readerFor, UsageHidden, WholeBody } from "./readers.js";

/** A flush stops waiting for a response that the app has not read from for this long. */
const IDLE_MS = 2000;

/** Only notes what happens. A subclass's `event` parses and hashes later, once the app has its answer. */
export abstract class Exchange implements OpenCall {
  /** We added `include_usage` to the request, so the app must not see what it brings. */
  hidesUsage = false;
  readonly scope: Scope | undefined;
  protected readonly sender: Sender;
  protected readonly startedAt = Date.now();
  protected headers: Headers | undefined;
  #reader: Reader = new WholeBody();
  #began = performance.now();
  #lastByteAt = this.#began;
  #isAwaited = true;
  #isOpen = true;
  #failed = false;
  #readToEnd = false;

  constructor(sender: Sender, scope: Scope | undefined) {
    this.sender = sender;
    this.scope = scope;
    sender.expect(this);
  }

  /** What to report, if anything. */
  protected abstract event(): Json | undefined;

  /** What is known of an exchange that has not ended. The server will replace it with the whole. */
  eventSoFar(): Json | undefined {
    return undefined;
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  get isMoving(): boolean {
    return this.#isOpen && (this.#isAwaited || performance.now() - this.#lastByteAt < IDLE_MS);
  }

  answered(response: Response): void {
    this.#arrived();
    this.headers = response.headers;
    this.#failed = response.status >= 400;
    if (response.status >= 300 && !this.#failed) {
      this.#close(); // the request that follows a redirect is the call
    } else if (this.#failed) {
      this.end();
    } else {
      this.#reader = this.readerFor(response.headers.get("content-type") ?? "");
    }
  }

  /** Ends an exchange that got no response. One that the provider may still finish, and bill, has not `failed`. */
  unanswered(failed: boolean): void {
    this.#failed = failed;
    this.#arrived();
    this.end();
  }

  /** The app has asked for more of the body. */
  awaited(): void {
    this.#isAwaited = true;
  }

  /** Takes bytes from the provider and returns those for the app. */
  feed(data: Buffer): Buffer {
    this.#arrived();
    return safely(() => this.#reader.feed(data)) ?? data;
  }

  /** The body has ended. Returns the last bytes for the app. */
  complete(): Buffer {
    const rest = safely(() => this.#reader.drain()) ?? NO_BYTES;
    this.#readToEnd = true;
    this.end();
    return rest;
  }

  end(): void {
    if (!this.#isOpen) return;
    this.#close();
    this.sender.submit(() => this.event(), this.heldBytes());
  }

  protected readerFor(contentType: string): Reader {
    return this.hidesUsage ? new UsageHidden() : readerFor(contentType);
  }

  /** Of message text, which waits in memory until the event is made. */
  protected heldBytes(): number {
    return this.#reader.heldBytes;
  }

  protected latencyMs(): number {
    return Math.round(this.#lastByteAt - this.#began);
  }

  protected outcome(): Outcome {
    if (this.#failed) return { status: "error" };
    return safely(() => this.#reader.result(this.#readToEnd)) ?? { response: {}, status: "incomplete" };
  }

  #arrived(): void {
    this.#lastByteAt = performance.now();
    this.#isAwaited = false;
  }

  #close(): void {
    this.#isOpen = false;
    this.sender.forget(this);
  }
}

/** Sends what is left when the process ends, and then lets it end as it would have. */

import type { EventEmitter } from "node:events";
import { safely } from "../safety.js";
import { singleton } from "../singleton.js";

interface Unfinished {
  /** The process is about to end. */
  finish(): void;
  /** The process may end with no further notice, or go on. */
  sendWhatIsKnown(): void;
}

const SIGNALS = ["SIGTERM", "SIGINT"];
const processEvents: EventEmitter = process;

export class Shutdown {
  /** Our own exit listener has run, so nothing will be sent unless it is sent at once. */
  isOver = false;
  #senders = new Set<Unfinished>();
  /** The events for which `#onEvent` waits. */
  #awaited = new Set<string>();
  #isHandlingEvent = false;
  #listeners = new Map([...SIGNALS, "beforeExit"].map((event) => [event, () => this.#onEvent(event)]));

  constructor() {
    process.prependListener("exit", () => {
      this.#finishAll();
      this.isOver = true;
    });
    processEvents.on("newListener", (event, listener) => {
      if (this.#awaited.has(event) && listener !== this.#listeners.get(event))
        process.nextTick(() => this.#goFirst(event));
    });
    // An app may remove every listener of a signal, so as to die by it.
    processEvents.on("removeListener", (event, listener) => {
      const wasOurs = listener === this.#listeners.get(event) && this.#awaited.delete(event);
      if (wasOurs && SIGNALS.includes(event)) this.#sendWhatIsKnown();
    });
  }

  add(sender: Unfinished): void {
    this.#senders.add(sender);
    for (const event of this.#listeners.keys()) this.#listen(event);
  }

  remove(sender: Unfinished): void {
    this.#senders.delete(sender);
  }

  #listen(event: string): void {
    if (this.#awaited.has(event) || this.#isHandlingEvent) return;
    processEvents.prependListener(event, this.#listeners.get(event) as () => void);
    this.#awaited.add(event);
  }

  #stopListening(event: string): void {
    this.#awaited.delete(event);
    processEvents.removeListener(event, this.#listeners.get(event) as () => void);
  }

  /** Behind one of the app's that listens only once, ours would take itself for the only one. */
  #goFirst(event: string): void {
    if (!this.#awaited.has(event) || processEvents.listeners(event)[0] === this.#listeners.get(event)) return;
    this.#stopListening(event);
    this.#listen(event);
  }

  /** Our listener goes first and is then gone, since some, such as signal-exit's, end the process only if alone. */
  #onEvent(event: string): void {
    this.#stopListening(event);
    const isAlone = processEvents.listenerCount(event) === 0;
    this.#isHandlingEvent = true;
    if (event === "beforeExit") {
      if (isAlone) setImmediate(() => {}); // a signal that has just come is heard only on the event loop's next turn
    } else if (isAlone && process.pid !== 1) {
      this.#finishAll();
      process.kill(process.pid, event); // with no listener left, it takes its usual course
    } else {
      this.#sendWhatIsKnown(); // the app decides, or it is a container's first process and ignores the signal
    }
    this.#isHandlingEvent = false;
  }

  #finishAll(): void {
    for (const sender of this.#senders) safely(() => sender.finish());
  }

  #sendWhatIsKnown(): void {
    for (const sender of this.#senders) safely(() => sender.sendWhatIsKnown());
  }
}

/** It is made with the first `Tokenbook`, and listens for signals from the first call. */
export function processShutdown(): Shutdown {
  return singleton("shutdown", () => new Shutdown());
}

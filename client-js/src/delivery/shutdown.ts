/** Sends what is left when the process ends, and then lets it end as it would have. */

import type { EventEmitter } from "node:events";
import { safely } from "../safety.js";
import { singleton } from "../singleton.js";

interface Unfinished {
  finish(): void;
  secure(): void;
}

const SIGNALS = ["SIGTERM", "SIGINT"] as const;

const state = singleton("shutdown", () => ({ senders: new Set<Unfinished>(), awaitedEvents: new Set<string>() }));

export function finishAtShutdown(sender: Unfinished): void {
  state.senders.add(sender);
  listenOnce("beforeExit", hearLastSignal);
  listenOnce("exit", finishAll);
  for (const signal of SIGNALS) listenOnce(signal, onSignal);
}

export function nothingToFinish(sender: Unfinished): void {
  state.senders.delete(sender);
}

/**
 * Our listener goes first and is then gone. So one that ends the process only if it is the last, as those of
 * signal-exit do, does not wait for ours.
 */
function listenOnce(event: string, listener: (event: string) => void): void {
  if (state.awaitedEvents.has(event)) return;
  state.awaitedEvents.add(event);
  (process as EventEmitter).prependOnceListener(event, () => {
    listener(event);
    state.awaitedEvents.delete(event);
  });
}

function finishAll(): void {
  for (const sender of state.senders) safely(() => sender.finish());
}

function onSignal(signal: string): void {
  if (process.listenerCount(signal) > 0) {
    for (const sender of state.senders) safely(() => sender.secure());
  } else {
    finishAll();
    process.kill(process.pid, signal); // with no listener left, it takes its usual course
  }
}

/** A signal that has a listener waits for the event loop's next turn, and would be lost if there were none. */
function hearLastSignal(): void {
  if (process.listenerCount("beforeExit") === 0) setImmediate(() => {});
}

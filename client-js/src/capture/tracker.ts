/** Starts the tracking of each call, with the labels that are in force. */

import { createHash } from "node:crypto";
import type { EventsApi } from "../delivery/api.js";
import type { Sender } from "../delivery/sender.js";
import type { Json } from "../json.js";
import { currentScopes, type Labels, labelsOf, type Scope } from "../labels.js";
import { Call, type CallRequest, type Shared } from "./call.js";
import { Conversations } from "./conversations.js";
import type { DownloadKind } from "./downloads.js";
import type { Exchange } from "./exchange.js";
import { FingerprintKey } from "./fingerprint.js";

const MAX_MARKS = 10_000;

export class Tracker {
  /** The same for all that report to one server with one key, which it does not show. */
  readonly destination: string;
  #shared: Shared;
  /** The sessions and threads whose next call is a cold start. */
  #compacted = new Set<string>();
  /** Holds that mark for calls outside any scope. */
  #process: Pick<Scope, "compacted"> = {};

  constructor(sender: Sender, api: EventsApi) {
    this.destination = createHash("sha256").update(`${api.url} ${api.key}`).digest("hex");
    const conversations = new Conversations((event) => sender.submitReady(event));
    this.#shared = { sender, conversations, fingerprintKey: new FingerprintKey(api.key) };
  }

  markCompacted(): void {
    const scopes = currentScopes();
    const labels = labelsOf(scopes);
    if (!labels.session_id) {
      (scopes.at(-1) ?? this.#process).compacted = true;
      return;
    }
    this.#compacted.add(laneOf(labels));
    const [oldest = ""] = this.#compacted;
    if (this.#compacted.size > MAX_MARKS) this.#compacted.delete(oldest); // a session that never called again
  }

  /** The labels for a call that starts now. The first call after `markCompacted` also gets `compacted`. */
  nextLabels(scopes: Scope[]): Json {
    const labels = labelsOf(scopes);
    return { ...labels, compacted: this.#takeMark(labels, scopes) || undefined };
  }

  beginCall(request: Omit<CallRequest, "labels">, provider?: string): Call {
    const scopes = currentScopes();
    const labels = this.nextLabels(scopes);
    labels.provider = provider;
    return new Call(this.#shared, scopes[0], { ...request, labels });
  }

  beginDownload(Kind: DownloadKind, url: string, provider?: string): Exchange {
    const scopes = currentScopes();
    const { user, tags } = labelsOf(scopes);
    return new Kind(this.#shared.sender, scopes[0], { url, provider, user, tags });
  }

  #takeMark(labels: Labels, scopes: Scope[]): boolean {
    if (labels.session_id) return this.#compacted.delete(laneOf(labels));
    const marked = [this.#process, ...scopes].findLast((scope) => scope.compacted);
    if (marked) marked.compacted = false;
    return marked !== undefined;
  }
}

function laneOf(labels: Labels): string {
  return `${labels.session_id}\n${labels.thread ?? ""}`;
}

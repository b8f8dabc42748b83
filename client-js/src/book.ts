/** `Tokenbook`, the client's public interface. */

import type { IncomingMessage } from "node:http";
import { eventOf, publicUrl } from "./capture/events.js";
import { Tracker } from "./capture/tracker.js";
import { EventsApi } from "./delivery/api.js";
import type { Stats } from "./delivery/outbox.js";
import { Sender } from "./delivery/sender.js";
import { type Fetch, TrackedFetch } from "./fetch/wrap.js";
import type { Json } from "./json.js";
import { currentScopes, inScope, type Label, newScope, type Session } from "./labels.js";
import { type Identify, type Middleware, middleware } from "./middleware.js";

export interface Options {
  /** The server's address, by default TOKENBOOK_URL. */
  url?: string;
  /** An ingest key, by default TOKENBOOK_KEY. */
  key?: string;
  /** How many events may wait for a server that is away. */
  maxQueue?: number;
  /** How long an exiting process waits for the server. */
  exitTimeoutMs?: number;
}

/** Fields of the events API, such as `model` and `provider`. */
export interface EventFields extends Json, Omit<Session, "id"> {
  session_id?: Label;
}

/** Reports LLM calls to a Tokenbook server. Make one and share it. */
export class Tokenbook {
  /** The global `fetch`, with every model call reported. Give it to an SDK. */
  readonly fetch: Fetch;
  #sender: Sender;
  #tracker: Tracker;

  constructor({ url, key, maxQueue = 50_000, exitTimeoutMs = 3000 }: Options = {}) {
    const api = new EventsApi(url, key);
    this.#sender = new Sender(api, maxQueue, exitTimeoutMs);
    this.#tracker = new Tracker(this.#sender, api);
    this.fetch = this.track(globalThis.fetch);
  }

  /** A `fetch` of your own, with every model call reported. `provider` names who bills, where the URL does not tell. */
  track(fetch: Fetch, { provider }: { provider?: string } = {}): Fetch {
    return new TrackedFetch(fetch, this.#tracker, provider).fetch;
  }

  /** Runs `work`, and labels the calls that it starts. Sessions nest. */
  session<T>(labels: Session, work: () => T): T {
    return inScope(
      newScope(() => labels),
      work,
    );
  }

  /** Marks the next call of the present session and thread as a cold start. */
  compacted(): void {
    this.#tracker.markCompacted();
  }

  /** Express middleware that labels the calls made while a request is served. `identify` runs at each call. */
  middleware<Request extends IncomingMessage>(identify?: Identify<Request>): Middleware<Request> {
    return middleware(identify);
  }

  /** Reports a response, its usage or a list of its chunks. */
  record(response: unknown, fields: EventFields = {}): void {
    try {
      this.#sender.submitReady(this.#event(response, fields)); // now, since the app may go on to change the response
    } catch (error) {
      this.#sender.discard(error);
    }
  }

  /**
   * Waits for the calls in flight to end, and then up to 10 seconds for the server to answer for them all. Inside a
   * session or a request, it waits only for the calls of that. `timeoutMs` limits the whole wait.
   *
   * It never rejects, and gives false if the server has not answered.
   */
  flush(timeoutMs?: number): Promise<boolean> {
    return this.#sender.flush(currentScopes()[0], timeoutMs);
  }

  /** This process's events: sent, pending, and dropped by reason. */
  get stats(): Stats {
    return this.#sender.stats();
  }

  #event(response: unknown, fields: EventFields): Json {
    const given: EventFields = Object.fromEntries(
      Object.entries(fields).filter(([, value]) => value !== undefined && value !== null && !Number.isNaN(value)),
    );
    const { session_id: id, thread, user, tags, url, stream, usage, response: named, ...others } = given;
    const event = eventOf(stream ?? named ?? response, usage);
    if (url) event.url = publicUrl(new URL(String(url)));
    const labels = this.#tracker.nextLabels([...currentScopes(), { identify: () => ({ id, thread, user, tags }) }]);
    return { ...event, ...labels, ...others };
  }
}

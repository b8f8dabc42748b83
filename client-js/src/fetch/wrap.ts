/** Wraps a `fetch`. It sees every attempt, and failed connections too. */

import type { Call } from "../capture/call.js";
import { BatchResults, BatchStatus, Poll } from "../capture/downloads.js";
import { publicUrl } from "../capture/events.js";
import type { Exchange } from "../capture/exchange.js";
import type { Tracker } from "../capture/tracker.js";
import { BATCH_RESULTS, BATCH_STATUS, STORED_RESPONSE } from "../endpoints.js";
import { fields } from "../json.js";
import { safely } from "../safety.js";
import {
  askingForUsage,
  bodyText,
  bodyTextOf,
  type FetchInput,
  isModelCall,
  mayBeModelCall,
  requestIn,
  urlOf,
} from "./request.js";
import { tap } from "./tap.js";

export type Fetch = typeof globalThis.fetch;

/** What a provider answers if it knows no stream_options, or if the body was signed before we changed it. */
const REFUSALS = [400, 401, 403, 422];

const DOWNLOADS = [
  [STORED_RESPONSE, Poll],
  [BATCH_RESULTS, BatchResults],
  [BATCH_STATUS, BatchStatus],
] as const;

/** Options that we pass on name where the call is reported, so that a call through two wrappers is reported once. */
const REPORTED_TO = Symbol.for("tokenbook-client.reportedTo");
type Options = RequestInit & { [REPORTED_TO]?: string[] };

export class TrackedFetch {
  #inner: Fetch;
  #tracker: Tracker;
  #provider: string | undefined;
  /** The hosts and models that have refused a request for usage. */
  #neverAsk = new Set<string>();

  constructor(inner: Fetch, tracker: Tracker, provider?: string) {
    this.#inner = (input, options) => inner(input, options); // some runtimes refuse a fetch that is called as a method
    this.#tracker = tracker;
    this.#provider = provider;
  }

  readonly fetch: Fetch = (input, options?: Options) => {
    const url = urlOf(input);
    const reportedTo = options?.[REPORTED_TO] ?? [];
    const { destination } = this.#tracker;
    if (url && !reportedTo.includes(destination)) {
      const method = String(options?.method ?? requestIn(input)?.method ?? "GET").toUpperCase();
      const marked = withDestinations(options, [...reportedTo, destination]);
      if (method === "POST" && mayBeModelCall(url)) return this.#post(url, input, marked);
      const download = method === "GET" && safely(() => this.#beginDownload(url));
      if (download) return follow(download, () => this.#inner(input, marked), signalOf(input, marked));
    }
    return this.#inner(input, options);
  };

  #beginDownload(url: URL): Exchange | undefined {
    const kind = DOWNLOADS.find(([path]) => path.test(url.pathname))?.[1];
    return kind && this.#tracker.beginDownload(kind, publicUrl(url), this.#provider);
  }

  async #post(url: URL, input: FetchInput, options: Options): Promise<Response> {
    const request = requestIn(input);
    const headers = options.headers ?? request?.headers;
    const body =
      request && !options.body ? await bodyTextOf(url, request).catch(() => "") : safely(() => bodyText(options.body));
    const begin = (body: string) => this.#tracker.beginCall({ url: publicUrl(url), body, headers }, this.#provider);
    const call = body !== undefined && isModelCall(url, body) && safely(() => begin(body));
    if (!call) return this.#inner(input, options);
    return follow(call, () => this.#send(call, url, body, input, options), signalOf(input, options));
  }

  /** A chat stream is first sent with its usage asked for, and then, if that is refused, as the app wrote it. */
  async #send(call: Call, url: URL, body: string, input: FetchInput, options: Options): Promise<Response> {
    const asking = askingForUsage(url, body);
    const target = `${url.host} ${asking?.model}`;
    if (!asking || this.#neverAsk.has(target)) return this.#inner(input, options);

    const response = await this.#inner(input, withBody(input, options, asking.body));
    if (!REFUSALS.includes(response.status)) {
      call.hidesUsage = true;
      return response;
    }
    response.text().catch(() => {}); // frees its connection
    const unchanged = await this.#inner(input, options);
    if (unchanged.ok) this.#neverAsk.add(target); // so it was our change that was refused
    return unchanged;
  }
}

async function follow(exchange: Exchange, send: () => Promise<Response>, signal?: AbortSignal): Promise<Response> {
  let response: Response;
  try {
    response = await send();
  } catch (error) {
    safely(() => exchange.unanswered(!signal?.aborted && !isTimeout(error)));
    throw error;
  }
  safely(() => tap(response, exchange));
  return response;
}

function withDestinations(options: Options | undefined, destinations: string[]): Options {
  // In `fetch(url, request)` the options are getters, which a copy would lose.
  return options && "clone" in options ? options : { ...options, [REPORTED_TO]: destinations };
}

function signalOf(input: FetchInput, options: Options): AbortSignal | undefined {
  return options.signal ?? requestIn(input)?.signal;
}

/** The request was sent and nobody waited for its answer, so the provider may still bill it. */
function isTimeout(error: unknown): boolean {
  const { name, cause } = fields(error);
  return name === "AbortError" || name === "TimeoutError" || fields(cause).code === "UND_ERR_HEADERS_TIMEOUT";
}

function withBody(input: FetchInput, options: Options, body: string): Options {
  const headers = new Headers(options.headers ?? requestIn(input)?.headers);
  headers.delete("content-length");
  return { ...options, headers, body };
}

/**
 * Lets an exchange watch a response's bytes on their way to the app.
 *
 * The app keeps the very response that `fetch` made, with its URL and headers, and only the ways to read its body are
 * replaced. A second stream takes longer to make than all the rest of tracking, so `text` and `json` do without one.
 */

import { Readable } from "node:stream";
import type { Exchange } from "../capture/exchange.js";

const READ_THROUGH_STREAM = ["arrayBuffer", "blob", "bytes", "formData"];
const decoder = new TextDecoder();

/** Ends the exchange of a response that the app dropped without reading it to its end. */
const whenDropped = new FinalizationRegistry<() => void>((end) => end());

export function tap(response: Response, exchange: Exchange): void {
  exchange.answered(response);
  if (!exchange.isOpen) return;
  if (!response.body) {
    exchange.complete();
    return;
  }
  const body = new TappedBody(response, exchange);
  const replaced: PropertyDescriptorMap = {
    body: { get: () => body.stream(), configurable: true },
    bodyUsed: { get: () => body.isUsed(), configurable: true },
    text: method(() => body.text()),
    json: method(async () => JSON.parse(await body.text())),
    clone: method(() => body.clone()),
  };
  for (const name of READ_THROUGH_STREAM) {
    if (name in Response.prototype)
      replaced[name] = method(() => Reflect.get(Response.prototype, name).call(body.streamed()));
  }
  if (exchange.hidesUsage && response.headers.has("content-length")) {
    const headers = new Headers(response.headers);
    headers.delete("content-length");
    replaced.headers = { value: headers, configurable: true };
  }
  Object.defineProperties(response, replaced);
}

function method(value: () => unknown): PropertyDescriptor {
  return { value, configurable: true, writable: true };
}

class TappedBody {
  #response: Response;
  #exchange: Exchange;
  /** node-fetch gives a Node stream. */
  #source: ReadableStream<Uint8Array> | Readable;
  #readAll: () => Promise<ArrayBuffer>;
  #wasReadWhole = false;
  #streamed: Response | undefined;
  #nodeStream: Readable | undefined;

  constructor(response: Response, exchange: Exchange) {
    this.#response = response;
    this.#exchange = exchange;
    this.#source = response.body as ReadableStream<Uint8Array>;
    this.#readAll = response.arrayBuffer.bind(response);
    whenDropped.register(response, exchange.end.bind(exchange), this);
  }

  isUsed(): boolean {
    return this.#wasReadWhole || Boolean(this.#streamed?.bodyUsed);
  }

  stream(): unknown {
    if (this.#wasReadWhole) return this.#source;
    if (!(this.#source instanceof Readable)) return this.streamed().body;
    this.#nodeStream ??= Readable.fromWeb(this.streamed().body as ReadableStream);
    return this.#nodeStream;
  }

  async text(): Promise<string> {
    if (this.#streamed || this.#source instanceof Readable) return this.streamed().text();
    whenDropped.unregister(this);
    this.#wasReadWhole = true;
    this.#exchange.awaited();
    try {
      const shown = this.#exchange.feed(Buffer.from(await this.#readAll()));
      const rest = this.#exchange.complete();
      return decoder.decode(rest.length > 0 ? Buffer.concat([shown, rest]) : shown);
    } finally {
      this.#exchange.end();
    }
  }

  clone(): Response {
    const { url, redirected, type } = this.#response;
    const kept = { url: { value: url }, redirected: { value: redirected }, type: { value: type } };
    return Object.defineProperties(this.streamed().clone(), kept);
  }

  /** A response whose body passes through the exchange. */
  streamed(): Response {
    if (!this.#streamed) {
      whenDropped.unregister(this);
      const source = this.#source instanceof Readable ? Readable.toWeb(this.#source) : this.#source;
      const { status, statusText, headers } = this.#response;
      this.#streamed = new Response(passThrough(source, this.#exchange), { status, statusText, headers });
    }
    return this.#streamed;
  }
}

/** Reads only when the app does, so nothing is buffered and a slow app still slows the provider. */
function passThrough(source: ReadableStream<Uint8Array>, exchange: Exchange): ReadableStream<Uint8Array> {
  const reader = source.getReader();
  const cancel = canceller(reader, exchange);
  const stream = new ReadableStream({
    type: "bytes",
    cancel,
    async pull(controller) {
      for (;;) {
        exchange.awaited();
        const { done, value } = await reader.read();
        const shown = done ? exchange.complete() : exchange.feed(asBuffer(value));
        // A copy, since a stream of bytes takes over the memory that it is given.
        if (shown.length > 0) controller.enqueue(new Uint8Array(shown));
        if (done) {
          controller.close();
          controller.byobRequest?.respond(0);
        }
        if (done || shown.length > 0) return;
      }
    },
  });
  whenDropped.register(stream, cancel);
  return stream;
}

/** It is made apart from the stream, so that it does not keep the stream from being collected. */
function canceller(reader: ReadableStreamDefaultReader, exchange: Exchange): (reason?: unknown) => Promise<void> {
  reader.closed.catch(() => exchange.end()); // the request was aborted, or the connection broke
  return (reason) => {
    exchange.end();
    return reader.cancel(reason).catch(() => {});
  };
}

function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

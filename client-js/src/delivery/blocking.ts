/** Posts while the main thread stands still, since a process that is exiting runs no more callbacks. */

import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import { gzipSync } from "node:zlib";
import { type EventsApi, GZIP, type Reply } from "./api.js";

// As text, because a bundler would lose a file of its own and rewrite a function.
const WORKER = `
const { port, replied } = require("node:worker_threads").workerData;
const { text } = require("node:stream/consumers");

port.on("message", async ({ url, headers, body }) => {
  try {
    const { request } = require(url.startsWith("https:") ? "node:https" : "node:http");
    const response = await new Promise((resolve, reject) => {
      request(url, { method: "POST", headers }, resolve).on("error", reject).end(body);
    });
    const retryAfter = response.headers["retry-after"];
    port.postMessage({ status: response.statusCode, body: await text(response), retryAfter });
  } catch (error) {
    port.postMessage({ error: String(error.code ?? error) });
  }
  Atomics.store(replied, 0, 1);
  Atomics.notify(replied, 0);
});
`;

export class BlockingPoster {
  #replied = sharedFlag();
  #port: MessagePort;
  #worker: Worker;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    const workerData = { port: port2, replied: this.#replied };
    // The app's own options and preloaded modules are not for this worker.
    const env = { ...process.env, NODE_OPTIONS: "" };
    this.#worker = new Worker(WORKER, { eval: true, execArgv: [], env, workerData, transferList: [port2] });
    this.#worker.on("error", () => {}).unref();
  }

  post(api: EventsApi, json: string, timeoutMs: number): Reply {
    Atomics.store(this.#replied, 0, 0);
    this.#port.postMessage({ url: api.url, headers: api.headers, body: gzipSync(json, GZIP) });
    Atomics.wait(this.#replied, 0, 0, timeoutMs);
    return receiveMessageOnPort(this.#port)?.message ?? { error: "no answer in time" };
  }

  close(): void {
    this.#worker.terminate();
  }
}

export function block(ms: number): void {
  Atomics.wait(sharedFlag(), 0, 0, ms);
}

function sharedFlag(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
}

/** HMAC-SHA256 (RFC 2104) that can give a digest and go on. Node's own cannot, and a history needs one at each mark. */

import { createHash, type Hash } from "node:crypto";

const BLOCK_BYTES = 64;

export class Hmac {
  #inner: Hash;
  #outer: Hash;

  /** The key is at most one block long. */
  constructor(key: Buffer) {
    const block = Buffer.concat([key], BLOCK_BYTES);
    this.#inner = createHash("sha256").update(block.map((byte) => byte ^ 0x36));
    this.#outer = createHash("sha256").update(block.map((byte) => byte ^ 0x5c));
  }

  /** A hash to update with the message. */
  start(): Hash {
    return this.#inner.copy();
  }

  /** Ends `running`, which came from `start`. Pass a copy of it to go on. */
  finish(running: Hash): string {
    return this.#outer.copy().update(running.digest("binary"), "binary").digest("base64url");
  }
}

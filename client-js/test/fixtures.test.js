/** The cases that the Python client passes too. The README beside them has their format. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { scrub } from "../dist/capture/scrub.js";
import { setUp } from "./loopback.js";

function cases(file) {
  const lines = readFileSync(new URL(`../../tests/client/fixtures/${file}`, import.meta.url), "utf8").split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

function bodyOf({ json, form }) {
  if (!form) return JSON.stringify(json);
  const data = new FormData();
  for (const [name, value] of Object.entries(form)) data.append(name, value);
  data.append("file", new Blob(["swordfish"]));
  return data;
}

function streamOf(chunks) {
  return ReadableStream.from(chunks.map((chunk) => Buffer.from(chunk)));
}

/** Each takes the parts of a response's text, and gives the chunks in which they arrive and the app's way to read. */
const WAYS = {
  whole: (parts) => [parts, (response) => response.text()],
  "byte by byte": (parts) => [
    Array.from(Buffer.from(parts.join("")), (byte) => [byte]),
    (response) => new Response(response.body).text(),
  ],
};

for (const { name, body, kept } of cases("bodies.jsonl")) {
  test(`a body keeps only the allowlist: ${name}`, () => assert.deepEqual(scrub(body), kept));
}

for (const { name, request, response, events, app_sees: appSees } of cases("calls.jsonl")) {
  for (const [way, deliver] of Object.entries(WAYS)) {
    test(`a call gives its events: ${name}, ${way}`, async (t) => {
      const { book, sent } = await setUp(t);
      const parts = response.parts ?? [JSON.stringify(response.json)];
      const [chunks, read] = deliver(parts);
      const fetch = book.track(async () => new Response(streamOf(chunks), response));
      const options = { method: request.method, headers: request.headers, body: bodyOf(request) };
      const answer = await book.session({ id: "fixture" }, () => fetch(request.url, options));
      assert.equal(await read(answer), appSees ?? parts.join(""));
      const stable = (await sent()).map(({ timestamp, latency_ms, request_id, ...rest }) => rest);
      assert.deepEqual(stable, events);
    });
  }
}

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import express from "express";
import { listening, setUp } from "./loopback.js";
import * as wire from "./wire.js";
import { ASK, CHAT_USAGE, GPT } from "./wire.js";

/** `say` sends a history, in which the user and the model take turns, and has the model answer with `reply`. */
async function withChat(t) {
  const found = await setUp(t);
  async function say(history = ["Hello"], reply = "Hi", { stream = false } = {}) {
    const messages = history.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content }));
    found.provider.will(stream ? wire.chatStream({ content: reply }) : wire.chat(reply));
    await (await found.post({ ...ASK, messages, stream })).text();
  }
  return { ...found, say };
}

function labelsOf({ session_id, thread, user, tags, compacted }) {
  return JSON.parse(JSON.stringify({ session_id, thread, user, tags, compacted }));
}

/** Each call's last session, in the order of the calls, as 0 for none and 1, 2... for each that appears. */
function sessionsOf(events) {
  const byCall = new Map(events.map((event) => [(event.response ?? event.stream[0]).id, event.session_id]));
  const names = [...new Set([undefined, ...byCall.values()])];
  return [...byCall.values()].map((name) => names.indexOf(name));
}

test("sessions nest: inner labels win, tags add up, and a thread stays in its session", async (t) => {
  const { book, say, sent } = await withChat(t);
  await book.session({ id: "a", user: 7, thread: "main", tags: { tenant: "acme", beta: true } }, async () => {
    await book.session({ tags: { tenant: "globex", step: 0, none: null } }, say);
    await book.session({ id: "b" }, say);
  });
  await say();
  assert.deepEqual((await sent()).map(labelsOf), [
    { session_id: "a", user: "7", thread: "main", tags: { tenant: "globex", beta: "true", step: "0" } },
    { session_id: "b", user: "7", tags: { tenant: "acme", beta: "true" } },
    {},
  ]);
});

test("sessions that run at once keep their own labels", async (t) => {
  const { book, sent } = await setUp(t);
  const record = (id) => sleep(10 - id).then(() => book.record(CHAT_USAGE, { model: String(id) }));
  await Promise.all([0, 1, 2, 3, 4].map((id) => book.session({ id }, () => record(id))));
  const events = await sent();
  assert.equal(events.filter((event) => event.session_id === event.model).length, 5);
});

test("a label that the server would refuse is cut and hashed, and a call keeps 50 tags", async (t) => {
  const { book, sent } = await setUp(t);
  const tags = Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`tag${index}`, index]));
  book.record(CHAT_USAGE, { session_id: "😀".repeat(201), thread: "😀".repeat(200), user: "a\nb\ud800", tags });
  const [event] = await sent();
  assert.match(event.session_id, /^(😀){183}~[0-9a-f]{16}$/);
  assert.match(event.user, /^ab~[0-9a-f]{16}$/);
  assert.deepEqual([event.thread, Object.keys(event.tags).length], ["😀".repeat(200), 50]);
});

test("only the next call of its own session is marked as compacted", async (t) => {
  const { book, say, sent } = await withChat(t);
  book.session({ id: "a" }, () => book.compacted());
  for (const id of ["b", "a", "a"]) await book.session({ id }, say);
  book.compacted();
  for (const _ of [1, 2]) await say();
  assert.deepEqual(
    (await sent()).map((event) => event.compacted),
    [undefined, true, undefined, true, undefined],
  );
});

test("calls that continue one another get a session, and a lone call none", async (t) => {
  const { say, sent } = await withChat(t);
  await say(["Hello"], "A", { stream: true });
  await say(["Hello"], "B");
  await say(["Other"], "C");
  await say(["Hello", "B", "More"], "D");
  await say(["Hello", "AAAAA", "More"], "E");
  await say(["Hello", "B", "More", "D", "Again"], "F");
  assert.deepEqual(sessionsOf(await sent()), [1, 2, 0, 2, 1, 2]);
});

test("a fork, another user's call and a doubtful one are not joined", async (t) => {
  const { book, say, sent } = await withChat(t);
  await say(["Hello"], "A");
  await book.session({ user: "other" }, () => say(["Hello", "A", "More"]));
  await say(["Hello", "A", "More"]);
  await say(["Hello", "A", "Fork"]);
  for (const _ of [1, 2]) await say(["Twin"], "Same");
  await say(["Twin", "Same", "More"]);
  assert.deepEqual(sessionsOf(await sent()), [1, 0, 1, 0, 0, 0, 0]);
});

test("a trimmed history is joined by a long reply that only one call gave", async (t) => {
  const { say, sent } = await withChat(t);
  const long = "word ".repeat(30);
  await say(["Hello"], "A");
  await say(["Hello", "A", "More"], long);
  await say(["More", long, "Again"]);
  assert.deepEqual(sessionsOf(await sent()), [1, 1, 1]);
});

test("a stored response is continued by its id, and a conversation names its session", async (t) => {
  const { provider, post, sent } = await setUp(t);
  provider.will(wire.response(), wire.response(), wire.response());
  const ask = async (more) => (await post({ model: GPT, input: "Hello", ...more }, "/v1/responses")).json();
  await ask({ previous_response_id: (await ask()).id });
  await ask({ conversation: { id: "conv_1" } });
  const events = await sent();
  assert.deepEqual([sessionsOf(events), events.at(-1).session_id], [[1, 1, 2], "conv_1"]);
});

async function serve(t, middleware, say) {
  const router = express.Router().post("/chats/:chat", express.json(), async (request, response) => {
    request.user = request.body.user;
    response.write("The call is made while the body streams.");
    await say();
    response.end();
  });
  const url = await listening(t, createServer(express().use(middleware).use("/api", router)));
  return async (body, headers) => {
    const options = { method: "POST", body: JSON.stringify(body) };
    options.headers = { "content-type": "application/json", ...headers };
    return (await fetch(`${url}/api/chats/42`, options)).text();
  };
}

test("Express middleware labels each request's calls with what is known by then", async (t) => {
  const { book, say, sent } = await withChat(t);
  const request = await serve(t, book.middleware(), say);
  await request({ user: { id: 7 } }, { "X-Session-Id": "chat-1" });
  await request({});
  const tags = { route: "/api/chats/:chat" };
  assert.deepEqual((await sent()).map(labelsOf), [{ session_id: "chat-1", user: "7", tags }, { tags }]);
});

test("an app's own labels go over the usual ones, and its error costs only those", async (t) => {
  const { book, say, inbox, warnings } = await withChat(t);
  const identify = (request) => ({ id: request.params.chat, tags: { plan: request.user.plan } });
  const request = await serve(t, book.middleware(identify), say);
  await request({ user: { plan: "pro" } });
  await request({});
  await book.flush();
  const route = "/api/chats/:chat";
  assert.deepEqual(inbox.events.map(labelsOf), [
    { session_id: "42", tags: { route, plan: "pro" } },
    { tags: { route } },
  ]);
  assert.match(warnings().join(), /the app is not affected/);
});

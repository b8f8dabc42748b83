/**
 * Gives a session to calls that have none, where one is seen to continue another.
 *
 * A call on its own gets no session. When a second call continues it, both get one, and the first is reported again.
 * In doubt a call is left out: a wrong join would be judged as a cache miss that never happened.
 */

import { randomBytes } from "node:crypto";
import { fields, type Json, parse } from "../json.js";
import { toName } from "../labels.js";
import { responseId } from "./events.js";
import { type HashedPrompt, REPLIES_HASHED } from "./fingerprint.js";
import { type Signs, signsOfMessages } from "./replies.js";

const MAX_BYTES = 16 * 1024 * 1024;
/** What a remembered call takes, besides its event. */
const CALL_BYTES = 2000;
/** Calls with the same messages that are told apart. */
const MAX_ALIKE = 200;

interface Call {
  /** Its user and thread. */
  owner: string;
  /** Their hash, after the id of any stored response that they follow. */
  messages: string;
  /** The model, and the hashes of the system prompt, tools and settings. */
  setup: string;
  responseId: string;
  reply: Signs;
  /** Its history holds no reply, so other conversations may well have begun the same way. */
  isOpening: boolean;
  sessionId?: string;
  /** As JSON. It is kept if it had no session, to report it again. */
  event: string;
  /** The `identity` of the next call. */
  continuedBy?: string;
}

/** One process's latest calls, as hashes. */
export class Conversations {
  #reportAgain: (event: Json) => void;
  /** The oldest first. */
  #calls: Call[] = [];
  #byKey = new Map<string, Call[]>();
  #size = 0;
  /** A history may go on from an opening that is not remembered here. */
  #missedAStart = false;

  constructor(reportAgain: (event: Json) => void) {
    this.#reportAgain = reportAgain;
  }

  /** Remembers the call that `event` reports. Returns its session, if it continues another. */
  sessionOf(event: Json, hashed: HashedPrompt, reply: Signs): string | undefined {
    const { prompt } = hashed;
    if (prompt.conversationId) return toName(prompt.conversationId);
    const call: Call = {
      owner: JSON.stringify([event.user, event.thread]),
      messages: prompt.previousId + hashed.ofFirst(prompt.messages.length),
      setup: `${event.model} ${hashed.head} ${hashed.systemMessages}`,
      responseId: prompt.canBeStored ? responseId(event) : "",
      reply,
      isOpening: prompt.replies.length === 0,
      event: "",
    };
    const earlier = this.#callBefore(call, hashed);
    if (earlier) {
      earlier.continuedBy = identity(call);
      call.sessionId = earlier.sessionId ?? this.#openSession(earlier);
    }
    if (event.status !== "error") this.#remember(call, event);
    return call.sessionId;
  }

  #openSession(first: Call): string {
    first.sessionId = `auto-${randomBytes(8).toString("hex")}`;
    this.#reportAgain({ ...fields(parse(first.event)), session_id: first.sessionId });
    return first.sessionId;
  }

  #callBefore(call: Call, hashed: HashedPrompt): Call | undefined {
    if (hashed.prompt.previousId) return theOne(this.#known(call, hashed.prompt.previousId), call);
    if (call.isOpening) return undefined;
    return this.#byMessages(call, hashed) ?? this.#byLastReply(call, hashed);
  }

  /** The call whose messages this one's history starts with, and whose reply follows them. */
  #byMessages(call: Call, hashed: HashedPrompt): Call | undefined {
    for (const reply of hashed.prompt.replies.slice(-REPLIES_HASHED).reverse()) {
      const alike = this.#known(call, hashed.ofFirst(reply.start));
      if (alike.length > 0) return theOne(this.#thatGave(signsOfMessages(reply.messages), alike, call), call);
    }
    this.#missedAStart = true;
    return undefined;
  }

  #thatGave(reply: Signs, sameMessages: Call[], call: Call): Call[] {
    const sameSetup = sameMessages.filter((earlier) => earlier.setup === call.setup);
    const alike = sameSetup.length > 0 ? sameSetup : sameMessages;
    const found = alike.filter((earlier) => earlier.reply.hashes.some((hash) => reply.hashes.includes(hash)));
    if (found.length > 0) return found;
    // The app may have edited the reply. Then the messages have to belong to one conversation beyond doubt.
    const last = alike.at(-1);
    const couldBeShared = last?.isOpening && (this.#missedAStart || last.setup !== call.setup);
    return isOneConversation(alike) && !couldBeShared ? alike : [];
  }

  /** For a history that was trimmed or edited, and still ends with a reply that only one call gave. */
  #byLastReply(call: Call, hashed: HashedPrompt): Call | undefined {
    for (const sign of signsOfMessages(hashed.prompt.replies.at(-1)?.messages ?? []).unique) {
      const [only, ...others] = this.#known(call, sign);
      if (only && others.length === 0 && only.setup === call.setup && !only.isOpening) return theOne([only], call);
    }
    return undefined;
  }

  #known(call: Call, key: string): Call[] {
    return this.#byKey.get(call.owner + key) ?? [];
  }

  #remember(call: Call, event: Json): void {
    if (!call.sessionId) call.event = JSON.stringify(event);
    this.#calls.push(call);
    this.#size += sizeOf(call);
    for (const key of keysOf(call)) {
      const alike = this.#byKey.get(key) ?? [];
      if (alike.push(call) > MAX_ALIKE) alike.shift();
      this.#byKey.set(key, alike);
    }
    while (this.#size > MAX_BYTES) this.#forget(this.#calls.shift() as Call);
  }

  #forget(call: Call): void {
    this.#size -= sizeOf(call);
    this.#missedAStart = true;
    for (const key of keysOf(call)) {
      const alike = this.#byKey.get(key) ?? [];
      if (alike[0] === call) alike.shift();
      if (alike.length === 0) this.#byKey.delete(key);
    }
  }
}

/** The same for a call and its retry. */
function identity(call: Call): string {
  return `${call.messages} ${call.setup}`;
}

/** What a later call can find it by. */
function keysOf(call: Call): string[] {
  return [call.messages, call.responseId, ...call.reply.unique].filter(Boolean).map((key) => call.owner + key);
}

function sizeOf(call: Call): number {
  return CALL_BYTES + call.event.length;
}

/**
 * The candidate that `call` continues, unless they are of several conversations.
 *
 * Only one call goes on from another, with its retries. Any other is a fork, and a conversation of its own.
 */
function theOne(candidates: Call[], call: Call): Call | undefined {
  const waiting = candidates.filter((earlier) => !earlier.continuedBy);
  const found = waiting.length > 0 ? waiting : candidates.filter((earlier) => earlier.continuedBy === identity(call));
  return isOneConversation(found) ? found.at(-1) : undefined;
}

function isOneConversation(calls: Call[]): boolean {
  return new Set(calls.map((call) => call.sessionId ?? call)).size === 1;
}

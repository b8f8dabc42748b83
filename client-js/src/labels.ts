/** Whom a call is for: its session, thread, user and tags, carried by the async context. */

import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import { RULES } from "./rules.js";
import { safely } from "./safety.js";
import { singleton } from "./singleton.js";

export type Label = string | number | bigint | boolean | null | undefined;

export interface Session {
  id?: Label;
  thread?: Label;
  user?: Label;
  tags?: Record<string, Label>;
}

/** As the events API names them. */
export interface Labels {
  session_id?: string;
  thread?: string;
  user?: string;
  tags?: Record<string, string>;
}

/** One `session` block, or one request that middleware serves. */
export interface Scope {
  outer?: Scope;
  /** Asked at each call, because a web framework may learn the user and the route after our middleware has run. */
  identify: () => Session | undefined;
  /** The next call with no session is a cold start. */
  compacted?: boolean;
}

const MAX_NAME = RULES.limits.name_length;
const HASH_LENGTH = 16;
const UNPRINTABLE = /(?! )[\p{C}\p{Z}]/u;

const storage = singleton("scope", () => new AsyncLocalStorage<Scope>());

export function newScope(identify: Scope["identify"]): Scope {
  return { outer: storage.getStore(), identify };
}

export function inScope<T>(scope: Scope, work: () => T): T {
  return storage.run(scope, work);
}

/** The scopes in force, the outermost first. */
export function currentScopes(): Scope[] {
  const scopes = [];
  for (let scope = storage.getStore(); scope; scope = scope.outer) scopes.unshift(scope);
  return scopes;
}

/** Inner labels win, and tags add up. */
export function labelsOf(scopes: Scope[]): Labels {
  let labels: Labels = {};
  for (const scope of scopes) labels = safely(() => overlay(labels, scope.identify() ?? {})) ?? labels;
  return labels;
}

function overlay(outer: Labels, inner: Session): Labels {
  const labels = { ...outer };
  if (isGiven(inner.id)) labels.session_id = toName(inner.id);
  if (isGiven(inner.user)) labels.user = toName(inner.user);
  if (isGiven(inner.thread)) {
    labels.thread = toName(inner.thread);
  } else if (outer.session_id && outer.session_id !== labels.session_id) {
    labels.thread = undefined; // it was a thread of the outer session
  }
  const tags = Object.entries(inner.tags ?? {}).filter(([, value]) => value !== undefined && value !== null);
  if (tags.length > 0) {
    const all = new Map(Object.entries(outer.tags ?? {}));
    for (const [name, value] of tags) all.set(toName(name), toName(value));
    labels.tags = Object.fromEntries([...all].slice(0, RULES.limits.tags));
  }
  return labels;
}

function isGiven(label: Label): boolean {
  return label !== undefined && label !== null && label !== "";
}

/** A label as the server accepts it: one that is too long or unprintable is cut, and ends in a hash of the whole. */
export function toName(value: unknown): string {
  const text = String(value);
  if (fitsName(text) && !UNPRINTABLE.test(text)) return text;
  const escaped = text.replace(/\p{Surrogate}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
  const digest = createHash("sha256").update(escaped).digest("hex").slice(0, HASH_LENGTH);
  const start = [...text.slice(0, 2 * MAX_NAME)].slice(0, MAX_NAME - HASH_LENGTH - 1);
  return `${start.filter((character) => !UNPRINTABLE.test(character)).join("")}~${digest}`;
}

/** The limit is in code points, each of which takes one or two units of a string. */
export function fitsName(text: string): boolean {
  return text.length <= MAX_NAME || (text.length <= 2 * MAX_NAME && [...text].length <= MAX_NAME);
}

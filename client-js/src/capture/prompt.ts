/** Reads a request of any format into the parts of its prompt, without what a provider's cache ignores. */

import { fields, isFilled, isObject, type Json } from "../json.js";
import { RULES } from "../rules.js";

const MARKERS = new Set(RULES.prompt.markers);
/** The app's own JSON, which the model reads as it was written: keys that move in it break the cache. */
const VERBATIM = new Set(RULES.prompt.verbatim);
const IMPLIED_TYPES = new Set<unknown>(RULES.prompt.implied_types);
const SYSTEM_ROLES = new Set<unknown>(["system", "developer", "SYSTEM"]);
const REPLY_ROLES = new Set<unknown>(["assistant", "model", "CHATBOT"]);
const REPLY_TYPE = /^(reasoning|thought|model_output|item_reference|.*_call)$/;

/** A run of the model's own messages in a history. */
export interface Reply {
  /** How many messages come before it, which is how many the call that it answered had. */
  start: number;
  /** As they were sent. */
  messages: unknown[];
}

export interface Prompt {
  /** From the request's own fields. */
  system: unknown[];
  tools: unknown[];
  settings: unknown;
  /** Those that open the list of messages. */
  systemMessages: Json[];
  /** The rest. */
  messages: Json[];
  replies: Reply[];
  /** The format is one in which the provider may hold the history. */
  canBeStored: boolean;
  /** Of a stored response that this call goes on from. */
  previousId: string;
  conversationId: string;
}

export function readPrompt(request: Json): Prompt {
  const system = RULES.prompt.system.map((name) => request[name]);
  if (isObject(request.prompt)) system.push(request.prompt); // a template that the provider stores
  const all = messagesOf(request);
  const firstOther = all.findIndex((message) => !isSystem(fields(message)));
  const systemCount = firstOther < 0 ? all.length : firstOther;
  const messages = all.slice(systemCount);
  const previousId = request.previous_response_id || request.previous_interaction_id;
  const conversation = request.conversation || request.conversation_id;
  return {
    system: kept(system),
    tools: kept(toolsOf(request)),
    settings: plain(settingsOf(request)),
    systemMessages: all.slice(0, systemCount).map(plainMessage),
    messages: messages.map(plainMessage),
    replies: repliesIn(messages),
    canBeStored: Boolean("input" in request || previousId || conversation),
    previousId: String(previousId || ""),
    conversationId: String((isObject(conversation) ? conversation.id : conversation) || ""),
  };
}

function messagesOf(request: Json): unknown[] {
  const lists = RULES.prompt.messages.map((name) => listed(request[name]));
  // Cohere's first format, where the next call has it in `chat_history`
  if (isFilled(request.message)) lists.push([{ role: "USER", message: request.message }]);
  if (!isObject(request.prompt)) lists.push(listed(request.prompt));
  return lists.flat();
}

function repliesIn(messages: unknown[]): Reply[] {
  const replies: Reply[] = [];
  for (const [index, message] of messages.entries()) {
    if (!isReply(fields(message))) continue;
    const last = replies.at(-1);
    if (last && last.start + last.messages.length === index) last.messages.push(message);
    else replies.push({ start: index, messages: [message] });
  }
  return replies.filter((reply) => reply.start > 0); // a greeting that opens the history answered no call
}

function isReply(message: Json): boolean {
  return REPLY_ROLES.has(message.role) || (typeof message.type === "string" && REPLY_TYPE.test(message.type));
}

function isSystem(message: Json): boolean {
  return SYSTEM_ROLES.has(message.role) || message.type === "system_input";
}

/** Bare text is a message, and one with no role is the user's. */
function plainMessage(message: unknown): Json {
  const rewritten = plain(message);
  if (!isObject(rewritten)) return { content: rewritten };
  return rewritten.role === "user" ? { ...rewritten, role: undefined } : rewritten;
}

function toolsOf(request: Json): unknown[] {
  const tools = [request.tools, request.functions, fields(request.toolConfig).tools].flatMap(listed);
  return tools.flatMap((tool) => {
    const { functionDeclarations, function_declarations } = fields(tool);
    return listed([functionDeclarations, function_declarations, tool].find(isFilled));
  });
}

function settingsOf(request: Json): Json {
  const settings = picked(request, RULES.prompt.settings);
  for (const [parent, names] of Object.entries(RULES.prompt.nested_settings)) {
    const nested = picked(fields(request[parent]), names);
    settings[parent] = isFilled(nested) ? nested : null;
  }
  return settings;
}

function picked(source: Json, names: string[]): Json {
  return Object.fromEntries(names.filter((name) => name in source).map((name) => [name, source[name]]));
}

/** One spelling for all that a provider reads alike, such as a string and a list of one text block. */
function plain(value: unknown): unknown {
  if (Array.isArray(value)) {
    const items = kept(value);
    return items.length === 1 && typeof items[0] === "string" ? items[0] : items;
  }
  // An object that was sent empty can say something: {"googleSearch": {}}
  if (!isObject(value) || !isFilled(value)) return value;
  const entries: [string, unknown][] = [];
  for (const name of sortedByCodePoint(Object.keys(value))) {
    if (MARKERS.has(name) || (name === "type" && IMPLIED_TYPES.has(value[name]))) continue;
    const item = VERBATIM.has(name) ? value[name] : plain(value[name]);
    if (isSomething(item)) entries.push([name, item]);
  }
  if (entries.length === 0) return null;
  const rewritten = Object.fromEntries(entries);
  return entries.length === 1 && typeof rewritten.text === "string" ? rewritten.text : rewritten;
}

function kept(values: unknown[]): unknown[] {
  return values.map(plain).filter(isSomething);
}

function isSomething(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== null && value !== "";
}

function listed(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return isFilled(value) ? [value] : [];
}

/** JavaScript's own order differs from that of code points only where a string has a surrogate. */
export function sortedByCodePoint(texts: string[]): string[] {
  if (!texts.some((text) => /[\ud800-\udfff]/.test(text))) return texts.toSorted();
  return texts.toSorted((left, right) => Buffer.compare(Buffer.from(left), Buffer.from(right)));
}

export { type EventFields, type Options, Tokenbook } from "./book.js";
export type { Stats } from "./delivery/outbox.js";
export type { Session } from "./labels.js";

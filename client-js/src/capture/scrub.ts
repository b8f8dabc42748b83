/**
 * Copies from a provider's body only what pricing needs, as the allowlist in the shared rules says.
 *
 * Fields are chosen by their whole path. Tool arguments, vectors and metadata are users' content even when they are
 * numbers, or sit under a key such as `id` or `usage`.
 */

import { fields, isFilled, isObject, type Json } from "../json.js";
import { fitsName } from "../labels.js";
import { RULES } from "../rules.js";

/** Returns what to keep of a value, or undefined. */
type Rule = (value: unknown) => unknown;

export const BEDROCK_METRICS = "amazon-bedrock-invocationMetrics";

const USAGE_ENUM = new RegExp(`^(?:${RULES.patterns.usage_enum})$`, "i");
const USAGE_AMOUNT = new RegExp(RULES.patterns.usage_amount, "i");
const NUMERAL = new RegExp(`^(?:${RULES.patterns.numeral})$`);
const BODY_COUNT = new RegExp(`^(?:${RULES.patterns.body_count})$`);

/** A response or a chunk with only the allowed fields: its id, model and usage stay, and its text goes. */
export function scrub(body: unknown): Json {
  const kept = fields(keepBody(body));
  for (const [key, value] of Object.entries(fields(body))) {
    if (Number.isInteger(value) && BODY_COUNT.test(key)) kept[key] ??= value;
  }
  return kept;
}

/** The counts and enumerated values of a usage block. */
export function scrubUsage(usage: unknown): Json | undefined {
  if (!isObject(usage)) return undefined;
  const kept: Json = {};
  for (const [key, value] of Object.entries(usage)) {
    const item = value === null ? null : usageValue(key, value);
    if (item !== undefined) kept[key] = item;
  }
  return kept;
}

function usageValue(key: string, value: unknown): unknown {
  if (Array.isArray(value)) {
    const others = value.filter((item) => typeof item !== "number" && typeof item !== "boolean");
    const items = [...others.map((item) => usageValue(key, item)), inPlaceOf(value)];
    return items.filter((item) => item !== undefined);
  }
  if (typeof value === "string") {
    const isNumeral = NUMERAL.test(value);
    if (USAGE_ENUM.test(key) || (isNumeral && USAGE_AMOUNT.test(key))) return scalar(value);
    return isNumeral ? inPlaceOf([Number(value)]) : undefined;
  }
  return isObject(value) ? scrubUsage(value) : scalar(value);
}

/** Numbers that may be content, such as token ids, are not sent. The server flags that there were some. */
function inPlaceOf(values: unknown[]): Json | undefined {
  const count = values.filter((value) => Number.isFinite(value) && value !== 0).length;
  return count ? { dropped_numbers: count } : undefined;
}

function scalar(value: unknown): unknown {
  if (typeof value === "string") return fitsName(value) ? value : undefined;
  if (value instanceof Date) return value.toJSON() ?? undefined;
  return typeof value === "boolean" || Number.isFinite(value) ? value : undefined;
}

/** Keeps how many distinct searches there were, which is billed, and not what they were for. */
function numbered(queries: unknown): string[] | undefined {
  if (!Array.isArray(queries)) return undefined;
  const texts = queries.filter((query) => typeof query === "string").map((query) => query.trim());
  return [...new Set(texts.filter(Boolean))].map((_, index) => String(index + 1));
}

/** Only whether Maps or the web was used, since each has its own fee. */
function sources(chunks: unknown): Json[] | undefined {
  if (!Array.isArray(chunks)) return undefined;
  const kinds = ["maps", "web"].filter((kind) => chunks.some((chunk) => fields(chunk)[kind]));
  return unlessEmpty(kinds.map((kind) => ({ [kind]: {} })));
}

function usageByModel(usages: unknown): Json | undefined {
  if (!isObject(usages)) return undefined;
  return Object.fromEntries(
    Object.entries(usages).map(([model, usage]) => [
      model.slice(0, RULES.limits.name_length),
      scrubUsage(usage) ?? null,
    ]),
  );
}

/** Vertex AI counts tokens beside each vector. Other providers' vectors leave nothing. */
function embeddingStatistics(embeddings: unknown): unknown[] | undefined {
  return Array.isArray(embeddings) ? unlessEmpty(embeddings.map(keepStatistics).filter(Boolean)) : undefined;
}

function unlessEmpty<T>(value: T): T | undefined {
  return isFilled(value) ? value : undefined;
}

function objectRule(rules: Record<string, Rule>): Rule {
  const ruleFor = new Map(Object.entries(rules));
  return (value) => {
    if (!isObject(value)) return undefined;
    let kept: Json | undefined;
    for (const key of Object.keys(value)) {
      const item = ruleFor.get(key)?.(value[key]);
      if (item === undefined) continue;
      kept ??= {};
      kept[key] = item;
    }
    return kept;
  };
}

function listRule(rule: Rule): Rule {
  return (value) => (Array.isArray(value) ? value.map((item) => rule(item) ?? {}) : undefined);
}

const keepType = objectRule({ type: scalar });
const keepStatistics = objectRule({ statistics: scrubUsage });

const NAMED_RULES: Record<string, Rule> = {
  scalar,
  usage: scrubUsage,
  usage_by_model: usageByModel,
  tier: (tier) => scalar(tier) || keepType(tier),
  error: (error) => (isFilled(error) ? { type: "error" } : undefined), // its message may quote the prompt or the key
  numbered,
  sources,
  presence: (value) => isFilled(value) || undefined,
  embedding_statistics: embeddingStatistics,
  blank: () => "", // the field's presence tells that a batch's price applies
};

/** From the allowlist's spelling, in which `{"id model": "scalar"}` gives two keys one rule. */
function rulesByKey(written: Json): Record<string, Rule> {
  return Object.fromEntries(
    Object.entries(written).flatMap(([keys, rule]) => keys.split(" ").map((key) => [key, readRule(rule)])),
  );
}

function readRule(written: unknown): Rule {
  if (Array.isArray(written)) return listRule(readRule(written[0]));
  if (isObject(written)) return objectRule(rulesByKey(written));
  const rule = NAMED_RULES[String(written)];
  if (!rule) throw new Error(`The allowlist names an unknown rule: ${written}`);
  return rule;
}

const RESPONSE = rulesByKey(RULES.allowlist.response);

/** Streamed events and the lines of a batch's results wrap the response in one or two objects. */
function responseOrWrapperOf(inner: Record<string, Rule>): Record<string, Rule> {
  return { ...RESPONSE, ...Object.fromEntries(RULES.keys.wrappers.map((key) => [key, objectRule(inner)])) };
}

const keepBody = objectRule({
  ...responseOrWrapperOf(responseOrWrapperOf(RESPONSE)),
  ...rulesByKey(RULES.allowlist.outermost),
});

/** The response that a scrubbed body wraps, or else the body. */
export function unwrapped(body: Json): Json {
  const wrapper = RULES.keys.wrappers.find((key) => key in body);
  return wrapper ? unwrapped(fields(body[wrapper])) : body;
}

/** Whether one of `keys` has a value anywhere in a scrubbed body. */
export function holds(value: unknown, keys: string[]): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([key, item]) => (keys.includes(key) && isFilled(item)) || holds(item, keys));
}

/** Reading JSON whose shape is not known. */

export type Json = Record<string, unknown>;

/** Undefined if the text is not JSON. */
export function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** An object's fields. Anything else has none. */
export function fields(value: unknown): Json {
  return isObject(value) ? value : {};
}

/** False for an empty list or object, as for null, 0 and "". */
export function isFilled(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

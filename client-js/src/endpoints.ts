/** Which HTTP requests are billed model calls, by their paths. */

import { RULES } from "./rules.js";

function pathEnding(patterns: string[]): RegExp {
  return new RegExp(`(?:${patterns.join("|")})/?$`);
}

export const MODEL_CALL = pathEnding(RULES.endpoints.model_call);
/** Other APIs have such paths too, so the body has to name a model. */
export const MODEL_CALL_IF_NAMED = pathEnding(RULES.endpoints.model_call_if_named);
export const STORED_RESPONSE = pathEnding(RULES.endpoints.stored_response);
export const BATCH_RESULTS = pathEnding(RULES.endpoints.batch_results);
export const BATCH_STATUS = pathEnding(RULES.endpoints.batch_status);
export const ALWAYS_STREAMED = pathEnding(RULES.endpoints.always_streamed);
export const NO_PROMPT = pathEnding(RULES.endpoints.no_prompt);
export const SPEECH = pathEnding(RULES.endpoints.speech);
export const COMPLETIONS = pathEnding(["/completions"]);

/** Whether other kinds of API have such a URL too, as TensorFlow Serving has `:predict`. */
export function isAmbiguous(url: string): boolean {
  if (url.endsWith(":predict")) return !url.includes(".googleapis.com/") && !url.includes("/publishers/");
  return !MODEL_CALL.test(url);
}

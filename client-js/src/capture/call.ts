/** One attempt at one call to a model, and its event. */

import type { Sender } from "../delivery/sender.js";
import { ALWAYS_STREAMED, isAmbiguous, NO_PROMPT, SPEECH } from "../endpoints.js";
import { fields, isFilled, type Json, parse } from "../json.js";
import { type Scope, toName } from "../labels.js";
import { RULES } from "../rules.js";
import { safely } from "../safety.js";
import type { Conversations } from "./conversations.js";
import { newRequestId, responseId, responses, UNIQUE_ID_LENGTH } from "./events.js";
import { Exchange } from "./exchange.js";
import { type FingerprintKey, HashedPrompt } from "./fingerprint.js";
import { readPrompt } from "./prompt.js";
import { AwsEvents, type Outcome, type Reader } from "./readers.js";
import { ReplyStart } from "./replies.js";
import { BEDROCK_METRICS, holds, scrub } from "./scrub.js";

const TOKEN_COUNT = /(tokens|token_?count|eval_count|seconds)":\d/i;

/** What all the calls of one `Tokenbook` share. */
export interface Shared {
  sender: Sender;
  conversations: Conversations;
  fingerprintKey: FingerprintKey;
}

export interface CallRequest {
  url: string;
  /** As JSON. */
  body: string;
  headers: RequestInit["headers"];
  labels: Json;
}

export class Call extends Exchange {
  #shared: Shared;
  #request: CallRequest;
  #reply = new ReplyStart();

  constructor(shared: Shared, scope: Scope | undefined, request: CallRequest) {
    super(shared.sender, scope);
    this.#shared = shared;
    this.#request = request;
  }

  override feed(data: Buffer): Buffer {
    // A call with no session needs its reply, to know the call that continues it.
    if (!this.#request.labels.session_id) this.#reply.add(data);
    return super.feed(data);
  }

  override eventSoFar(): Json | undefined {
    const event = this.#withoutPrompt(fields(parse(this.#request.body)));
    // Only by the response's own id can the server tell that the whole, later, is the same call.
    return event?.request_id ? undefined : event;
  }

  protected event(): Json | undefined {
    const body = fields(parse(this.#request.body));
    const event = this.#withoutPrompt(body);
    if (event && isFilled(body) && !NO_PROMPT.test(this.#request.url)) safely(() => this.#addPrompt(event, body));
    return event;
  }

  protected override readerFor(contentType: string): Reader {
    const isBedrockStream = this.#request.url.endsWith("-stream") && !contentType.includes("text/");
    return isBedrockStream ? new AwsEvents() : super.readerFor(contentType); // whatever a gateway calls it
  }

  protected override heldBytes(): number {
    return super.heldBytes() + this.#request.body.length + this.#reply.size;
  }

  #withoutPrompt(body: Json): Json | undefined {
    const event: Json = Object.assign(this.#fromResponse(), this.#fromRequest(body), this.#request.labels);
    if (isAmbiguous(this.#request.url) && !showsModelCall(body, event)) return undefined;
    if (SPEECH.test(this.#request.url)) event.usage = speechUsage(body, event);
    if (responseId(event).length < UNIQUE_ID_LENGTH) event.request_id = newRequestId();
    event.url = this.#request.url;
    event.timestamp = this.startedAt / 1000;
    event.latency_ms = this.latencyMs();
    event.upstream_request_id = this.#upstreamId();
    event.headers = this.#forwardedHeaders();
    return event;
  }

  #addPrompt(event: Json, body: Json): void {
    const hashed = new HashedPrompt(readPrompt(body), this.#shared.fingerprintKey);
    event.fingerprint = hashed.fingerprint(responseId(event));
    event.session_id ??= this.#shared.conversations.sessionOf(event, hashed, this.#reply.signs());
  }

  #fromResponse(): Outcome {
    const outcome = this.outcome();
    if (!outcome.response || holds(outcome, RULES.keys.usage_blocks)) return outcome;
    const counts: Json = {};
    for (const [header, count] of Object.entries(RULES.headers.bedrock_counts)) {
      if (this.#header(header)) counts[count] = Number(this.#header(header));
    }
    return isFilled(counts) ? { response: { ...outcome.response, [BEDROCK_METRICS]: counts }, status: "ok" } : outcome;
  }

  #fromRequest(body: Json): Json {
    const asked = scrub({ model: body.model, service_tier: body.service_tier || body.serviceTier });
    const tier = fields(asked.service_tier).type ?? asked.service_tier;
    return {
      model: asked.model ? toName(asked.model) : undefined,
      service_tier: this.#header(RULES.headers.service_tier) ?? tier,
      streamed: body.stream === true || ALWAYS_STREAMED.test(this.#request.url) || undefined,
    };
  }

  #upstreamId(): string | undefined {
    for (const name of RULES.headers.request_id) {
      const id = this.#header(name);
      if (id && !this.#isEcho(name, id)) return id;
    }
    return undefined;
  }

  /** An id that a server only echoes is the app's own, which a bill does not show. */
  #isEcho(name: string, id: string): boolean {
    return RULES.headers.unless_echoed.includes(name) && new Headers(this.#request.headers).get(name) === id;
  }

  #forwardedHeaders(): Json | undefined {
    const present = RULES.headers.forwarded.filter((name) => this.#header(name));
    return present.length > 0 ? Object.fromEntries(present.map((name) => [name, this.#header(name)])) : undefined;
  }

  #header(name: string): string | undefined {
    const value = this.headers?.get(name);
    return value ? toName(value) : undefined;
  }
}

/** Whether the request gives a model a prompt, or the answer counts tokens. */
function showsModelCall(body: Json, event: Json): boolean {
  const namesModel = typeof (body.model ?? body.agent) === "string";
  if (namesModel && RULES.prompt.evidence.some((key) => key in body)) return true;
  return TOKEN_COUNT.test(JSON.stringify(responses(event)));
}

/** Speech comes with no usage unless it is streamed as events, and most of it is billed by the character. */
function speechUsage(body: Json, event: Json): Json | undefined {
  if (event.status !== "ok" || typeof body.input !== "string" || holds(event, RULES.keys.usage_blocks))
    return undefined;
  return { input_characters: [...body.input].length };
}

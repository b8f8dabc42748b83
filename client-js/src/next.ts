/** For Next.js route handlers. Its own middleware runs apart from them, so it cannot label their calls. */

import { after } from "next/server.js";
import type { Tokenbook } from "./book.js";
import { fields, type Json } from "./json.js";
import { inScope, newScope, type Scope, type Session } from "./labels.js";
import { type Identify, SESSION_HEADER } from "./middleware.js";
import { warn } from "./safety.js";

/**
 * Labels the calls that a route handler makes, those in a streamed body included, and flushes once the response has
 * been sent. What `identify` returns goes over the X-Session-Id header and the route's pattern.
 */
export function withTokenbook<Incoming extends Request, Rest extends unknown[], Result>(
  book: Tokenbook,
  handler: (request: Incoming, ...rest: Rest) => Result | Promise<Result>,
  identify: Identify<Incoming> = () => undefined,
): (request: Incoming, ...rest: Rest) => Promise<Result | Response> {
  return async (request, ...rest) => {
    const params = fields(await fields(rest[0]).params);
    const outer = newScope(() => identifyRoute(request, params));
    const scope = { outer, identify: () => identify(request) };
    flushAfterResponse(book, scope);
    const result = await inScope(scope, () => handler(request, ...rest));
    if (!(result instanceof Response && result.body)) return result;
    return new Response(readInScope(result.body, scope), result);
  };
}

function flushAfterResponse(book: Tokenbook, scope: Scope): void {
  try {
    after(() => inScope(scope, () => book.flush()));
  } catch (error) {
    warn(`cannot flush after the response: ${error}`); // a test has called the handler, or the host lacks waitUntil
  }
}

function identifyRoute(request: Request, params: Json): Session {
  return { id: request.headers.get(SESSION_HEADER), tags: { route: routePattern(request, params) } };
}

/** "/api/chat/[id]" from "/api/chat/42", since Next.js tells a handler only the values. */
function routePattern(request: Request, params: Json): string {
  const segments = new URL(request.url).pathname.split("/").map(decodeURIComponent);
  let end = segments.length;
  for (const [name, value] of Object.entries(params).reverse()) {
    const values = [value].flat();
    const start = segments
      .slice(0, end)
      .findLastIndex((_, index) => values.every((item, offset) => segments[index + offset] === item));
    if (start < 0 || values.length === 0) continue;
    segments.splice(start, values.length, Array.isArray(value) ? `[...${name}]` : `[${name}]`);
    end = start;
  }
  return segments.join("/");
}

/** A body's code runs in the context of whoever reads it, after the handler has returned. */
function readInScope(body: ReadableStream<Uint8Array>, scope: Scope): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await inScope(scope, () => reader.read());
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => inScope(scope, () => reader.cancel(reason)),
    },
    { highWaterMark: 0 },
  );
}

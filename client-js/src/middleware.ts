/** Middleware for Express, and for whatever else calls `(request, response, next)`. */

import type { IncomingMessage } from "node:http";
import { fields } from "./json.js";
import { inScope, type Label, newScope, type Session } from "./labels.js";

export type Identify<Request> = (request: Request) => Session | undefined;
export type Middleware<Request> = (request: Request, response: unknown, next: () => void) => void;

export const SESSION_HEADER = "x-session-id";

/** The X-Session-Id header, the user's id where Passport puts it, and the route's pattern. */
function identifyExpress(request: IncomingMessage): Session {
  const { user, route, baseUrl = "" } = fields(request);
  const pattern = fields(route).path;
  return {
    id: request.headers[SESSION_HEADER]?.toString(),
    user: fields(user).id as Label,
    tags: { route: pattern === undefined ? undefined : `${baseUrl}${pattern}` },
  };
}

/** What `identify` returns goes over the usual labels. */
export function middleware<Request extends IncomingMessage>(identify?: Identify<Request>): Middleware<Request> {
  return (request, _response, next) => {
    const outer = newScope(() => identifyExpress(request));
    inScope({ outer, identify: () => identify?.(request) }, next);
  };
}

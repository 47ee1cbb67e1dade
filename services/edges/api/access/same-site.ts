import type { MiddlewareHandler } from "hono";
import { StintError } from "../../../../schemas/errors.ts";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\]|::1)$/;

export function isLoopback(hostname: string): boolean {
  return LOOPBACK.test(hostname);
}

/** Keeps web pages out: one on another site by its Origin, and one that points its own name here by its Host. */
export function sameSiteOnly(listensOn: string): MiddlewareHandler {
  return async ({ req }, next) => {
    const { host, hostname } = new URL(req.url);
    const origin = req.header("origin");
    const isForeignOrigin = origin !== undefined && (!URL.canParse(origin) || new URL(origin).host !== host);
    if (isForeignOrigin || (isLoopback(listensOn) && !isLoopback(hostname))) {
      throw new StintError(
        "forbidden",
        "foreign_site",
        "The Host or Origin header names another site. Use the URL from stint env.",
      );
    }
    await next();
  };
}

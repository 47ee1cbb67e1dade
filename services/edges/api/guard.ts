import { createHash, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { HTTPException } from "hono/http-exception";
import { StintError } from "../../../schemas/errors.ts";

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

export function tokenRequired(token: string): MiddlewareHandler {
  const digestOf = (text: string): Buffer => createHash("sha256").update(text).digest();
  const expected = digestOf(token);
  return async (context, next) => {
    const given = /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "")?.[1] ?? "";
    if (!timingSafeEqual(digestOf(given), expected)) {
      context.header("www-authenticate", "Bearer");
      const message =
        "The token is missing or wrong. Send the STINT_TOKEN from stint env as Authorization: Bearer TOKEN.";
      throw new HTTPException(401, { message });
    }
    await next();
  };
}

import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Platform } from "../../../../infra/platform.ts";
import { type ErrorKind, StintError } from "../../../../schemas/errors.ts";
import { Authenticator } from "../access/authenticate.ts";
import { sameSiteOnly } from "../access/same-site.ts";
import { handlers } from "../handlers/all.ts";
import { type App, bindRoutes } from "./bind.ts";
import { serveConsole } from "./console.ts";
import { openApiDocument } from "./openapi.ts";
import { bindPipelineHooks } from "./pipeline-hooks.ts";

const MAX_BODY_MIB = 32;

const STATUS_OF: Record<ErrorKind, ContentfulStatusCode> = {
  invalid: 400,
  forbidden: 403,
  notFound: 404,
  conflict: 409,
  unavailable: 503,
};

export interface AppOptions {
  host: string;
  stopping: AbortSignal;
}

/** `bodyLimit` copies a request that states no length, and Node's `Request` cannot copy the adapter's stand-in for one. */
const withCopyableRequest: MiddlewareHandler = ({ req }, next) => {
  const { url, method, headers } = req.raw;
  if (!headers.has("content-length") && req.raw.body)
    req.raw = new Request(url, { method, headers, body: req.raw.body, duplex: "half" });
  return next();
};

export function createApp(platform: Platform, { host, stopping }: AppOptions): App {
  const app: App = new Hono();
  const authenticator = new Authenticator(platform);
  const refuseLargeBody = (): never => {
    throw new HTTPException(413, {
      message: `A request may have ${MAX_BODY_MIB} MiB. Put large input in a file that the agent can read.`,
    });
  };
  bindPipelineHooks(app, platform);
  app.use(sameSiteOnly(host));
  serveConsole(app);
  app.use(
    async (context, next) => {
      context.set("caller", await authenticator.admit(context));
      await next();
    },
    withCopyableRequest,
    bodyLimit({ maxSize: MAX_BODY_MIB * 2 ** 20, onError: refuseLargeBody }),
  );
  app.get("/v1/openapi.json", (context) => context.json(openApiDocument()));
  bindRoutes(app, handlers, { platform, authenticator, stopping });

  app.notFound(({ req }) => {
    throw new StintError("notFound", "route_not_found", `There is no ${req.method} ${req.path}. See /v1/openapi.json.`);
  });
  app.onError((error, context) => {
    const fail = (status: ContentfulStatusCode, code: string, message: string): Response =>
      context.json({ error: { code, message } }, status);
    if (error instanceof StintError) return fail(STATUS_OF[error.kind], error.code, error.message);
    if (error instanceof HTTPException) return fail(error.status, `http_${error.status}`, error.message);
    platform.log.error({ err: error, path: context.req.path }, "request failed");
    return fail(500, "internal", `The server failed: ${error.message.split("\n")[0]}. Its log has the details.`);
  });
  return app;
}

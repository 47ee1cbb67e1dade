import type { Context, Hono } from "hono";
import { streamSSE } from "hono/streaming";
import type { z } from "zod";
import { finishesWithin } from "../../../../infra/async/pause.ts";
import { actingAs, type Platform } from "../../../../infra/platform.ts";
import { UserName } from "../../../../schemas/access.ts";
import type { Route } from "../../../../schemas/api/route.ts";
import { type RouteName, routes } from "../../../../schemas/api/routes.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { accepted } from "../../../../schemas/explain.ts";
import type { Authenticator, Caller } from "../access/authenticate.ts";
import { checkRight, confine, type Input } from "../access/authorise.ts";
import type { Call, Emit, Handlers } from "../handlers/handler.ts";

/** Everything behind the API waits out outages, but a caller is owed an answer. */
const ANSWER_WITHIN_MS = 30_000;
const KEEP_ALIVE_MS = 15_000;

export type App = Hono<{ Variables: { caller: Caller } }>;

interface Server {
  platform: Platform;
  authenticator: Authenticator;
  stopping: AbortSignal;
}

type AnyHandler = (input: object, call: Call) => Promise<unknown>;
type Streamer = (emit: Emit<unknown>) => Promise<void>;

/** Serves every route of the table: checks the input against its schemas, and sends what the handler gives. */
export function bindRoutes(app: App, handlers: Handlers<RouteName>, server: Server): void {
  for (const [name, route] of Object.entries<Route>(routes) as [RouteName, Route][]) {
    const [method = "", path = ""] = name.split(" ");
    const handler = handlers[name] as AnyHandler;
    app.on(method, path.replace(/\{(\w+)\}/g, ":$1"), async (context) => {
      const { caller } = context.var;
      checkRight(name, caller);
      const input = await confine(server.platform, name, caller, await inputOf(route, context));
      const platform = method === "GET" ? server.platform : actingAs(server.platform, actorOf(caller, input));
      const left = new AbortController();
      const answer = handler(input, { platform, caller, signal: left.signal });
      if (!(await finishesWithin(ANSWER_WITHIN_MS, answer))) throw tooSlow(platform);
      if (route.response.type === "file") return sendFile((await answer) as File);
      if (!route.streams) return context.json(await answer);
      return stream(context, (await answer) as Streamer, left, server);
    });
  }
}

/** Whoever holds the host's token is taken at their word. */
function actorOf({ user }: Caller, { body }: Input): string {
  return user ?? UserName.safeParse(body?.author ?? body?.by).data ?? "host";
}

function sendFile(file: File): Response {
  return new Response(file, { headers: { "content-type": file.type, "x-content-type-options": "nosniff" } });
}

async function inputOf(route: Route, { req }: Context): Promise<Input> {
  const body = route.body && parseJson((await req.text()) || "{}");
  return {
    params: check(route.params, req.param()),
    query: check(route.query, req.query()),
    body: check(route.body, body),
  };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the body, which may hold a key.
    throw new StintError("invalid", "request_invalid", "The request's body is not JSON. Send one JSON object.");
  }
}

function check(schema: z.ZodType | undefined, input: unknown): Input["body"] {
  return schema && (accepted(schema, input) as Input["body"]);
}

function tooSlow({ store }: Platform): StintError {
  const reason = store.outages.current?.reason ?? "The server did not finish in time.";
  return new StintError("unavailable", "unavailable", `${reason} The request may still take effect; see stint doctor.`);
}

/** A stream that is whole closes with an `end` event, so that a client can tell it from one that was cut. */
function stream(context: Context, streamer: Streamer, left: AbortController, server: Server): Response {
  const { platform, authenticator, stopping } = server;
  const seen = Number(context.req.header("last-event-id")) || 0;
  return streamSSE(context, async (events) => {
    const leave = (): void => left.abort();
    events.onAbort(leave);
    stopping.addEventListener("abort", leave);
    const keepAlive = setInterval(() => {
      // A stream ends with its token. While the store cannot say, it stays.
      void authenticator.identify(context).then(
        (caller) => caller ?? leave(),
        () => {},
      );
      void events.write(":\n\n");
    }, KEEP_ALIVE_MS);
    let count = 0;
    try {
      await streamer(async (item, { resumable } = { resumable: true }) => {
        if (resumable ? ++count <= seen : count < seen) return;
        await events.write(`${resumable ? `id: ${count}\n` : ""}data: ${JSON.stringify(item)}\n\n`);
      });
      if (!left.signal.aborted) await events.writeSSE({ event: "end", data: "{}" });
    } catch (err) {
      if (!left.signal.aborted) platform.log.error({ err }, "stream failed");
    } finally {
      clearInterval(keepAlive);
      stopping.removeEventListener("abort", leave);
      leave();
    }
  });
}

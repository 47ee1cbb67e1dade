import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { finishesWithin } from "../../../infra/async/pause.ts";
import type { Service } from "../../../infra/async/service.ts";
import { type ApiEntry, registerApi } from "../../../infra/local/api-registry.ts";
import type { Platform } from "../../../infra/platform.ts";
import { createApp } from "./http/app.ts";
import { listen } from "./http/listen.ts";
import { downWhenIdle } from "./idle.ts";

const DEFAULT_PORT = 7846;
const LAST_ANSWERS_MS = 1000;
const KEEP_ALIVE_MS = 65_000;

export interface ApiOptions extends Pick<ApiEntry, "stores"> {
  host?: string;
  port?: number;
  /** Set for a server that a command started: it leaves again after this long with no run, timer or client. */
  idleExitMs?: number;
  /** Called when `idleExitMs` has passed. */
  onIdle?: () => void;
}

export async function startApi(platform: Platform, options: ApiOptions = {}): Promise<Service> {
  const { host = "127.0.0.1", port, idleExitMs, onIdle, stores } = options;
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const app = createApp(platform, { host, stopping: stopping.signal });
  // The adapter would otherwise replace the global Request and Response for the whole process.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  // Longer than a client keeps an idle connection, so that no request meets one that is just being closed.
  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS },
    (request, response) => void listener(request, response),
  );
  const listenOn = (wanted: number): Promise<string> => listen(server, host, wanted, "--port");
  // The default port gives way to a free one. One that was asked for does not.
  const url = await (port === undefined ? listenOn(DEFAULT_PORT).catch(() => listenOn(0)) : listenOn(port));

  const unregister = registerApi(platform.home, { url, pid: process.pid, background: Boolean(idleExitMs), stores });
  if (idleExitMs && onIdle) void downWhenIdle({ server, platform, idleExitMs, onIdle }, stopping.signal);
  platform.log.info({ url }, "API listens");
  return {
    async stop() {
      unregister();
      stopping.abort();
      server.close();
      await finishesWithin(LAST_ANSWERS_MS, once(server, "close"));
      server.closeAllConnections();
    },
  };
}

import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { finishesWithin } from "../../../infra/async/pause.ts";
import { digestOf, matches } from "../../../infra/credentials/tokens.ts";
import { ownerToken } from "../../../infra/local/api-registry.ts";
import { version } from "../../../infra/version.ts";
import type { Runtime } from "../../runtime.ts";
import { listen } from "../api/http/listen.ts";
import { storeMetrics } from "./store-metrics.ts";

/** Under the one second that Kubernetes gives a probe by default. */
const NATS_ANSWERS_WITHIN_MS = 800;

export interface MonitorOptions {
  host: string;
  port: number;
  /** Opens the metrics and nothing else. The host's own token always does. */
  metricsToken?: string;
  /** Undefined until the services have started. */
  runtime(): Runtime | undefined;
}

/** Answers probes and scrapes from before the services start until the process leaves. Returns its URL. */
export async function startMonitor(options: MonitorOptions): Promise<string> {
  const own = new Registry();
  collectDefaultMetrics({ register: own });
  const services = new Gauge({
    name: "stint_service_info",
    help: "1 for each service that this process runs.",
    labelNames: ["service", "version"],
    registers: [own],
  });

  const app = new Hono();
  app.get("/healthz", (context) => context.text("ok\n"));
  app.get("/readyz", async (context) => {
    const reason = await whyNotReady(options.runtime());
    return context.text(`${reason ?? "ok"}\n`, reason ? 503 : 200);
  });
  app.get("/metrics", bearerAuth({ verifyToken: (given) => mayScrape(options, given) }), async (context) => {
    const runtime = options.runtime();
    for (const service of runtime?.services ?? []) services.set({ service, version }, 1);
    const shared = runtime?.services.includes("meter") ? [await storeMetrics(runtime.platform)] : [];
    return context.body(await Registry.merge([own, ...shared]).metrics(), 200, { "content-type": own.contentType });
  });

  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void listener(request, response)).unref();
  return listen(server, options.host, options.port, "--monitor-port");
}

function mayScrape(options: MonitorOptions, given: string): boolean {
  const home = options.runtime()?.platform.home;
  return [options.metricsToken, home && ownerToken(home)].some((token) => token && matches(given, digestOf(token)));
}

/** Postgres has no say: runs go on without it, and every copy would leave the load balancer at once. */
async function whyNotReady(runtime: Runtime | undefined): Promise<string | undefined> {
  if (!runtime) return "starting";
  if (runtime.isStopping()) return "draining";
  const asking = runtime.platform.store.manager.getAccountInfo();
  return (await finishesWithin(NATS_ANSWERS_WITHIN_MS, asking).catch(() => false)) ? undefined : "NATS does not answer";
}

import { once } from "node:events";
import { finishesWithin } from "../infra/async/pause.ts";
import type { Service } from "../infra/async/service.ts";
import { openHome } from "../infra/home.ts";
import { type Log, silentLog } from "../infra/log.ts";
import { onDownRequested } from "../infra/nats/down.ts";
import { durabilityWarning } from "../infra/nats/durability.ts";
import { storeOptionsIn } from "../infra/nats/store.ts";
import { wantsTraces } from "../infra/otlp/settings.ts";
import { openPlatform, type Platform, type PlatformOptions } from "../infra/platform.ts";
import { StintError } from "../schemas/errors.ts";
import { startBudgetEvaluator } from "./budget-evaluator/budget-evaluator.ts";
import { startDispatcher } from "./dispatcher/dispatcher.ts";
import { isLoopback } from "./edges/api/access/same-site.ts";
import { type ApiOptions, startApi } from "./edges/api/api.ts";
import { startGoalSupervisor } from "./goal-supervisor/goal-supervisor.ts";
import { startMeter } from "./meter/meter.ts";
import { startNotifier } from "./notifier/notifier.ts";
import { startPipelineAdvancer } from "./pipeline-advancer/pipeline-advancer.ts";
import { startPresenceRoster } from "./presence-roster/presence-roster.ts";
import { startProjector } from "./projector/projector.ts";
import { startPurger } from "./purger/purger.ts";
import { startRelay } from "./relay/relay.ts";
import { startScheduler } from "./scheduler/scheduler.ts";
import { startTicketKeeper } from "./ticket-keeper/ticket-keeper.ts";
import { startWorker, type WorkerOptions } from "./worker/worker.ts";

export { builtInTools } from "./worker/tools/built-in.ts";
export { defineTool, type Tool, type ToolContext, type ToolReply } from "./worker/tools/tool.ts";

/** Enough for the reactions in hand. What is cut off after that is delivered again. */
const REACTIONS_MS = 5000;

export interface RuntimeOptions extends Pick<PlatformOptions, "models"> {
  /** Holds STINT_HOME, STINT_NATS_URL and the like. By default this process's environment. */
  env?: NodeJS.ProcessEnv;
  log?: Log;
  only?: string[];
  except?: string[];
  api?: ApiOptions;
  worker?: WorkerOptions;
  /** True when this process serves metrics. */
  isMonitored?: boolean;
}

export interface Runtime {
  platform: Platform;
  services: string[];
  /** Drains and closes everything. It is also what `stint down` and the idle time-out call. */
  stop(): Promise<void>;
  stopped: Promise<void>;
  isStopping(): boolean;
}

interface ServiceEntry {
  start(platform: Platform, options: RuntimeOptions): Promise<Service>;
  usesDatabase?: true;
  /** For a service that runs only when it is of use, or when `only` names it. */
  isWanted?(options: RuntimeOptions): boolean;
}

/** Every service. A new one is a folder and a line here. */
const SERVICES: Record<string, ServiceEntry> = {
  tracer: {
    // OpenTelemetry is slow to load.
    start: async (platform) => (await import("./tracer/tracer.ts")).startTracer(platform),
    isWanted: ({ env = process.env }) => wantsTraces(env),
  },
  relay: { start: startRelay },
  dispatcher: { start: startDispatcher },
  scheduler: { start: startScheduler },
  projector: { start: startProjector, usesDatabase: true },
  "budget-evaluator": { start: startBudgetEvaluator },
  "presence-roster": { start: startPresenceRoster, usesDatabase: true },
  notifier: { start: startNotifier },
  "goal-supervisor": { start: startGoalSupervisor },
  "pipeline-advancer": { start: startPipelineAdvancer },
  "ticket-keeper": { start: startTicketKeeper },
  purger: { start: startPurger, usesDatabase: true },
  meter: { start: startMeter, usesDatabase: true, isWanted: ({ isMonitored = false }) => isMonitored },
  worker: { start: (platform, { worker, env }) => startWorker(platform, { ...worker, env }), usesDatabase: true },
  api: { start: (platform, { api }) => startApi(platform, api), usesDatabase: true },
};

/** The composition root: starts the chosen services on one platform. */
export async function startRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const { env = process.env, log = silentLog } = options;
  const chosen = chooseServices(options);
  const platform = await openPlatform({
    log,
    env,
    home: openHome(env.STINT_HOME),
    natsUrl: env.STINT_NATS_URL || undefined,
    databaseUrl: env.STINT_DATABASE_URL || undefined,
    ...storeOptionsIn(env),
    usesDatabase: chosen.some(([, entry]) => entry.usesDatabase),
    models: options.models,
    isShared: !isLoopback(options.api?.host ?? "localhost"),
  });

  const running = new Map<string, Service>();
  const stopping = new AbortController();
  const requestStop = (): void => stopping.abort();
  const stopped = once(stopping.signal, "abort").then(() => drain(platform, running));
  const stop = (): Promise<void> => {
    requestStop();
    return stopped;
  };
  try {
    const withIdleExit = { ...options, api: { ...options.api, onIdle: requestStop } };
    for (const [name, entry] of chosen) running.set(name, await entry.start(platform, withIdleExit));
  } catch (error) {
    await stop();
    throw error;
  }
  onDownRequested(platform.store.connection, platform.home, requestStop);
  void durabilityWarning(platform.store).then((warning) => warning && log.warn(warning));
  if (running.has("worker"))
    void platform.sandboxFor({ sandbox: "auto" }).then((sandbox) => log.info({ sandbox }, `sandbox: ${sandbox.kind}`));
  return { platform, services: [...running.keys()], stop, stopped, isStopping: () => stopping.signal.aborted };
}

/** The worker goes first, so that what its runs record on the way out is still relayed and shown. */
async function drain(platform: Platform, running: Map<string, Service>): Promise<void> {
  await running.get("worker")?.stop();
  running.delete("worker");
  await finishesWithin(REACTIONS_MS, Promise.all([...running.values()].map((service) => service.stop())));
  await platform.close();
}

function chooseServices(options: RuntimeOptions): [string, ServiceEntry][] {
  const { only, except = [] } = options;
  const known = Object.keys(SERVICES);
  const unknown = [...(only ?? []), ...except].find((name) => !known.includes(name));
  const chosen = Object.entries(SERVICES).filter(
    ([name, entry]) => (only?.includes(name) ?? entry.isWanted?.(options) ?? true) && !except.includes(name),
  );
  if (unknown === undefined && chosen.length > 0) return chosen;
  const fault = unknown === undefined ? "That leaves no service to run." : `There is no service "${unknown}".`;
  throw new StintError("invalid", "service_unknown", `${fault} Choose from: ${known.join(", ")}.`);
}

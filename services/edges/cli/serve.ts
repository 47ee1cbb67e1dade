import { levels, pino } from "pino";
import { storesOf } from "../../../infra/local/api-registry.ts";
import type { Log } from "../../../infra/log.ts";
import { messageOf, StintError } from "../../../schemas/errors.ts";
import { type Runtime, startRuntime } from "../../runtime.ts";
import type { StartReport } from "./background.ts";
import { EXIT_ERROR } from "./exit-codes.ts";

export interface ServeOptions {
  only?: string[];
  except?: string[];
  host: string;
  port?: number;
  monitorPort?: number;
  maxRuns?: number;
  drain?: number;
  idleExit?: number;
}

/** Runs until a signal or `stint down`, and then drains. A second signal leaves at once, as a crash would. */
export async function serve(options: ServeOptions): Promise<void> {
  const { only, except, host, port, monitorPort, maxRuns, drain, idleExit } = options;
  const log = pino({ level: logLevel(), base: { pid: process.pid } });
  const inMs = (seconds: number | undefined): number | undefined => seconds && seconds * 1000;
  let runtime: Runtime | undefined;
  if (monitorPort !== undefined) await monitor(log, host, monitorPort, () => runtime);
  const starting = startRuntime({
    log,
    only,
    except,
    isMonitored: monitorPort !== undefined,
    api: { host, port, idleExitMs: inMs(idleExit), stores: storesOf(process.env) },
    worker: { maxRuns, drainMs: inMs(drain), logPath: process.env.STINT_LOG_PATH },
  });

  let signals = 0;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => {
      if (signals++ > 0) process.exit(EXIT_ERROR);
      log.info(`draining after ${signal}; a second signal leaves at once`);
      starting.then((started) => started.stop()).catch(() => {});
    });
  }

  runtime = await reportStart(starting);
  log.info({ services: runtime.services }, "ready");
  await runtime.stopped;
  log.info("stopped");
  process.exit();
}

async function monitor(log: Log, host: string, port: number, runtime: () => Runtime | undefined): Promise<void> {
  const { startMonitor } = await import("../monitor/monitor.ts");
  const url = await startMonitor({ host, port, runtime, metricsToken: process.env.STINT_METRICS_TOKEN?.trim() });
  log.info({ url }, "monitor listens");
}

function logLevel(): string {
  const level = process.env.STINT_LOG_LEVEL || "info";
  const known = [...Object.keys(levels.values), "silent"];
  if (known.includes(level)) return level;
  throw new StintError(
    "invalid",
    "environment_invalid",
    `STINT_LOG_LEVEL is "${level}". Give one of ${known.join(", ")}.`,
  );
}

/** Tells the command that started this server in the background, if one did. */
async function reportStart(starting: Promise<Runtime>): Promise<Runtime> {
  const report = (message: StartReport): void => void process.send?.(message, () => {});
  try {
    const runtime = await starting;
    report({ ready: true });
    return runtime;
  } catch (error) {
    const { kind, code } = error instanceof StintError ? error : ({ kind: "unavailable", code: "internal" } as const);
    report({ kind, code, message: messageOf(error) });
    throw error;
  }
}

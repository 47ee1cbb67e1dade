import { hostname } from "node:os";
import type { JsMsg } from "@nats-io/jetstream";
import { AwakeClock } from "../../infra/async/awake-clock.ts";
import { Lanes } from "../../infra/async/lanes.ts";
import { finishesWithin } from "../../infra/async/pause.ts";
import { keepRunning, type Service } from "../../infra/async/service.ts";
import { openEnvelope } from "../../infra/nats/reactor.ts";
import { type Settlement, WorkQueue } from "../../infra/nats/work-queue.ts";
import { newId } from "../../infra/new-id.ts";
import type { Platform } from "../../infra/platform.ts";
import { ProcessSupervisor } from "../../infra/processes/supervisor.ts";
import { StintError } from "../../schemas/errors.ts";
import { parsePublicEvent, type PublicEvent } from "../../schemas/events/public.ts";
import { claimRun } from "./claim.ts";
import { sweepTokens } from "./code-host/sweep.ts";
import { driveRun } from "./drive.ts";
import { Hold } from "./hold.ts";
import { listen } from "./listen.ts";
import { Owners } from "./owners.ts";
import { SpaceRules } from "./space-rules.ts";
import { builtInTools } from "./tools/built-in.ts";
import type { Tool } from "./tools/tool.ts";
import type { Workbench } from "./workbench.ts";

const WORK_ITEMS = ["run.requested", "run.admitted", "run.woken"] as const;
const DEFAULT_MAX_RUNS = 100;
const DEFAULT_DRAIN_MS = 20_000;
const HAND_BACK_MS = 5000;
const FAILED_ITEM_RETRY_MS = 5000;

export interface WorkerOptions {
  /** Runs held at once. The rest wait, in order. */
  maxRuns?: number;
  /** At shutdown, steps under way get this long to finish before they are interrupted. */
  drainMs?: number;
  /** Replaces the built-in tools. */
  tools?: readonly Tool[];
  logPath?: string;
  /** What the runs' clean environment is picked from. */
  env?: NodeJS.ProcessEnv;
}

/** Takes runnable runs, and does their steps until they end or wait. */
export async function startWorker(platform: Platform, options: WorkerOptions = {}): Promise<Service> {
  const { maxRuns = DEFAULT_MAX_RUNS, drainMs = DEFAULT_DRAIN_MS, logPath } = options;
  if (maxRuns < 1)
    throw new StintError("invalid", "max_runs_invalid", "A worker must hold at least one run. Raise --max-runs.");
  const identity = { workerId: newId("worker"), host: hostname(), pid: process.pid, logPath };
  const log = platform.log.child({ service: "worker" });
  const queue = await WorkQueue.open(platform.store, "worker", WORK_ITEMS, log);

  const holds = new Map<string, Hold>();
  const bench: Workbench = {
    platform: { ...platform, log },
    identity,
    owners: new Owners(platform.store, identity.workerId),
    processes: new ProcessSupervisor({ storeId: platform.store.id, env: options.env }),
    spaceRules: new SpaceRules(platform),
    clock: new AwakeClock(),
    tools: options.tools ?? builtInTools,
  };
  const stopListening = listen(bench, holds);
  const lanes = new Lanes();

  async function work(message: JsMsg, stopping: AbortSignal): Promise<Settlement> {
    const { subject: runId, data, id } = parsePublicEvent(message.json()) as PublicEvent<(typeof WORK_ITEMS)[number]>;
    if (data.queued) return "done";
    const heldItem = holds.get(runId)?.context.item ?? 0;
    // A repeated event must not wait in the run's lane, where it would take up a slot for as long as the run does.
    if (data.item <= heldItem) return data.item < heldItem ? "done" : "leave";
    // A run's next item may arrive while this worker is still letting go of the one before.
    return lanes.run(runId, async () => {
      const claim = await claimRun(bench, { runId, item: data.item, eventId: id });
      if (message.redelivered) unpark(message).catch((err: unknown) => log.debug({ err }, "item not unparked"));
      if (!("claimed" in claim)) return claim.settlement;
      const hold = new Hold(bench, claim);
      holds.set(runId, hold);
      try {
        return await driveRun(hold, stopping);
      } finally {
        holds.delete(runId);
        claim.forget();
      }
    });
  }

  /** Parked only for `stint doctor` to show. The item stays in the queue, as an ack could delete an owner's lease. */
  async function park(message: JsMsg, error: unknown): Promise<Settlement> {
    await platform.parking.park(openEnvelope("worker", message).delivery, error, log);
    return { retryInMs: FAILED_ITEM_RETRY_MS };
  }

  async function unpark(message: JsMsg): Promise<void> {
    await platform.parking.list();
    await platform.parking.remove(openEnvelope("worker", message).delivery);
  }

  const serving = keepRunning(
    log,
    (stopping) =>
      queue.serve(
        {
          capacity: maxRuns,
          handle: (message) => work(message, stopping).catch((error: unknown) => park(message, error)),
        },
        stopping,
      ),
    (stopping) => sweepTokens(bench.platform, stopping),
  );
  return {
    async stop() {
      const drained = serving.stop();
      if (!(await finishesWithin(drainMs, drained))) {
        for (const hold of holds.values()) hold.interrupt();
        await finishesWithin(HAND_BACK_MS, drained);
      }
      stopListening();
      bench.spaceRules.close();
      await bench.processes.close();
    },
  };
}

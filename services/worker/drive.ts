import { pause } from "../../infra/async/pause.ts";
import { FencedError } from "../../infra/journal/owned-log.ts";
import type { Settlement } from "../../infra/nats/work-queue.ts";
import { end } from "../../machines/run/ending.ts";
import { phaseOf } from "../../machines/run/machine.ts";
import { nextStep, type Step } from "../../machines/run/next-step.ts";
import { messageOf, StintError } from "../../schemas/errors.ts";
import type { NewRunEvent } from "../../schemas/events/run.ts";
import type { RunFailure } from "../../schemas/run.ts";
import { revokeAbandoned } from "./code-host/sweep.ts";
import { callModel, summarise } from "./harness/call-model.ts";
import { checkpoint } from "./harness/checkpoint.ts";
import { deliverSteering } from "./harness/deliver-steering.ts";
import { finishTask } from "./harness/finish-task.ts";
import { prepare } from "./harness/prepare.ts";
import { runTool } from "./harness/run-tool.ts";
import type { Hold } from "./hold.ts";
import { RunError } from "./run-error.ts";

const SLEEP_SLICE_MS = 250;
const LETTING_GO = new Set<NewRunEvent["type"] | undefined>(["AgentRunCompleted", "run.waiting", "run.restarted"]);

/** Asks the run machine for the next step and does it, until the run needs no worker or this one is fenced. */
export async function driveRun(hold: Hold, draining: AbortSignal): Promise<Settlement> {
  try {
    if (hold.epoch > 1) await fenceEarlierOwners(hold);
    let hasLetGo = false;
    while (!hasLetGo) {
      // A command that is known to be there must not miss this step.
      if (hold.log.isCatchingUp) await hold.log.stored();
      if (hold.log.failure) throw hold.log.failure;
      try {
        const step = nextStep(hold.log.state, { nowMs: Date.now(), isDraining: draining.aborted });
        if (step.do === "letGo") hasLetGo = await letGo(hold);
        else if (step.do === "record") await record(hold, step.events);
        else await perform(hold, step);
      } catch (error) {
        await hold.outside?.kill();
        endInError(hold, error);
      }
    }
    return "done";
  } catch (error) {
    await hold.processes.end();
    await hold.outside?.kill();
    if (!(error instanceof FencedError)) throw error;
    hold.bench.platform.log.warn({ runId: hold.request.runId }, "another worker took the run over");
    // An ack would delete the new owner's lease.
    return "leave";
  } finally {
    await Promise.all([hold.mcp.close(), hold.closeCodeHost()]);
  }
}

/** Whoever sees a run's ending finds none of its processes left. */
async function record(hold: Hold, events: NewRunEvent[]): Promise<void> {
  const last = events.at(-1)?.type;
  // Ending an outside agent takes a moment in which commands may arrive, so the machine is asked again after it.
  if (hold.outside && LETTING_GO.has(last)) return hold.outside.close();
  const decidedOn = hold.log.state;
  if (last === "AgentRunCompleted") await hold.processes.endRunning();
  // A subagent's result that came in meanwhile belongs in the ending, and a message may put it off.
  if (hold.log.state === decidedOn) hold.record(...events);
}

async function perform(hold: Hold, step: Exclude<Step, { do: "letGo" | "record" }>): Promise<void> {
  switch (step.do) {
    case "prepare":
      return prepare(hold);
    case "checkpoint":
      return checkpoint(hold);
    case "deliverSteering":
      return deliverSteering(hold, step.messages);
    case "callModel":
      return callModel(hold, step.request, step.finale);
    case "summarise":
      return summarise(hold, step.request, step.messageCount);
    case "runTool":
      return runTool(hold, step.open);
    case "finishTask":
      return finishTask(hold, step.task);
    case "awaitReply":
      return (await import("./adapters/await-reply.ts")).awaitReply(hold, step.finale);
    case "attendCall":
      return (await import("./adapters/attend-call.ts")).attendCall(hold, step.open);
    case "sleep":
      await pause(Math.min(step.ms, SLEEP_SLICE_MS));
      // The back-off was counted in full when it was set.
      hold.watchdog.lapMs();
  }
}

/** An earlier owner that still lives learns of the claim from the nudge. One that is frozen cannot, so its processes are ended here. */
async function fenceEarlierOwners({ bench, request, epoch, context }: Hold): Promise<void> {
  if (context.takeOversWithoutProgress === 0) return;
  bench.platform.journal.nudge({ kind: "run", id: request.runId });
  if (context.setup?.hosted) void revokeAbandoned(bench.platform);
  await bench.processes.endEarlierOwners({ runId: request.runId, epoch });
}

/** Only the acknowledged journal counts: a stop that slipped in first can undo a restart. */
async function letGo(hold: Hold): Promise<boolean> {
  await hold.log.stored();
  return phaseOf(hold.log.state.run) !== "running";
}

/** A step that cannot be done would fail on every other worker too, so the run ends instead of going round. */
function endInError(hold: Hold, error: unknown): void {
  const { log, store } = hold.bench.platform;
  // What a replaced owner's step ran into, such as a key that the new owner has deleted, is no fault of the run.
  if (hold.log.failure) throw hold.log.failure;
  if (store.connection.isClosed() || phaseOf(hold.log.state.run) !== "running") throw error;
  if (!(error instanceof StintError)) log.error({ err: error, runId: hold.request.runId }, "step failed");
  hold.record(...end(hold.context, "error", failureOf(error)));
}

function failureOf(error: unknown): RunFailure {
  if (error instanceof StintError)
    return { family: error instanceof RunError ? error.family : "unknown", code: error.code, message: error.message };
  const message = `Stint failed: ${messageOf(error).split("\n")[0]}. The worker's log has the details.`;
  return { family: "unknown", code: "internal", message };
}

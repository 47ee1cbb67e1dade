import type { Platform } from "../../infra/platform.ts";
import { handoverOf } from "../../machines/run/continuation.ts";
import { type Run, runEntity } from "../../machines/run/machine.ts";
import { requestFor } from "../../machines/space/request.ts";
import { currentChain, spaceEntity, type Work } from "../../machines/space/space.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { RunCommand } from "../../schemas/events/run.ts";
import { ensureRun, sendNewCommands } from "./tend-run.ts";

/** Starts the runs that a space has ordered, and hands them the messages that came while they work. */
export async function tendSpace(platform: Platform, spaceId: string, cause: Origin): Promise<void> {
  const { entities } = platform;
  const { place, work: workByAgent } = await entities.load(spaceEntity, spaceId);
  for (const work of Object.values(workByAgent)) {
    if (!place || !work) continue;
    const origin = { ...cause, correlationId: work.order.runId };
    const previous = work.previousRunId ? await lastRunOfChain(platform, work.previousRunId) : undefined;
    const where = { workspace: cause.workspace, spaceId, place };
    await ensureRun(platform, requestFor(work.order, where, previous && handoverOf(previous.context)), [], origin);
    await sendNewCommands(platform, currentChain(work), steeringOf(work), origin);
  }
}

function steeringOf({ steering }: Work): RunCommand[] {
  return steering.map(({ messageId, text }) => ({ type: "run.steered", data: { commandId: messageId, text } }));
}

async function lastRunOfChain(platform: Platform, runId: string): Promise<Run> {
  const run = await platform.entities.load(runEntity, runId);
  return run.context.childRunId ? lastRunOfChain(platform, run.context.childRunId) : run;
}

import type { Platform } from "../../infra/platform.ts";
import { commandsToPassOn, continuationOf, needsSlot, requested } from "../../machines/run/continuation.ts";
import { phaseOf, runEntity } from "../../machines/run/machine.ts";
import { nextWhileUnowned } from "../../machines/run/unowned.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { RunCommand } from "../../schemas/events/run.ts";
import type { RunRequest } from "../../schemas/run.ts";
import { tendSlot } from "./tend-slot.ts";

/** Does whatever is due for a run and needs no worker: waking it, ending it, or seeing to its continuation. */
export async function tendRun(platform: Platform, runId: string, origin: Origin): Promise<void> {
  const run = await platform.entities.update(runEntity, runId, origin, (now) => nextWhileUnowned(now, Date.now()));
  const { request, childRunId } = run.context;
  if (!request) return;

  // The sender's own nudge is lost if it crashed just after its command was stored.
  if (phaseOf(run) === "running") platform.journal.nudge({ kind: "run", id: runId });
  if (needsSlot(request)) await tendSlot(platform, run, origin);
  if (childRunId) {
    await ensureRun(platform, continuationOf(run.context, childRunId), commandsToPassOn(run.context), origin);
  }
}

/** Creates the run unless it exists. A new one has the commands from its first commit, so no worker gets in first. */
export async function ensureRun(
  platform: Platform,
  request: RunRequest,
  commands: RunCommand[],
  origin: Origin,
): Promise<void> {
  const run = await platform.entities.update(runEntity, request.runId, origin, (now) =>
    phaseOf(now) === "new" ? [requested(request), ...commands] : [],
  );
  await sendNewCommands(platform, request.runId, commands, origin);
  if (phaseOf(run) === "queued") await tendRun(platform, request.runId, origin);
}

export async function sendNewCommands(
  { entities, journal }: Platform,
  runId: string,
  commands: RunCommand[],
  origin: Origin,
): Promise<void> {
  if (commands.length === 0) return;
  const run = await entities.load(runEntity, runId);
  const unknown = commands.filter(({ data }) => !run.context.inbox.commandIds.includes(data.commandId));
  if (unknown.length > 0 && phaseOf(run) !== "ended") await journal.send({ kind: "run", id: runId }, origin, unknown);
}

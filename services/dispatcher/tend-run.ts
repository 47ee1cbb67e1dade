import type { Platform } from "../../infra/platform.ts";
import type { RunContext, Subagent } from "../../machines/run/context.ts";
import {
  commandsForDescendants,
  commandsToPassOn,
  continuationOf,
  requested,
} from "../../machines/run/continuation.ts";
import { subagentRequest, unfinishedSubagents } from "../../machines/run/delegation.ts";
import { phaseOf, type Run, runEntity } from "../../machines/run/machine.ts";
import { nextWhileUnowned } from "../../machines/run/unowned.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { RunCommand } from "../../schemas/events/run.ts";
import type { RunRequest } from "../../schemas/run.ts";
import { admit } from "./admit.ts";

/** Does whatever is due for a run and needs no worker: waking it, ending it, or seeing to the runs that work for it. */
export async function tendRun(platform: Platform, runId: string, origin: Origin): Promise<void> {
  const run = await platform.entities.update(runEntity, runId, origin, (now) => nextWhileUnowned(now, Date.now()));
  const { context } = run;
  if (!context.request) return;

  // The sender's own nudge is lost if it crashed just after its command was stored.
  if (phaseOf(run) === "running") platform.journal.nudge({ kind: "run", id: runId });
  await admit(platform, run, origin);
  if (context.childRunId) {
    await ensureRun(platform, continuationOf(context, context.childRunId), origin, {
      commands: commandsToPassOn(context),
    });
  }
  for (const subagent of unfinishedSubagents(context)) {
    await ensureRun(platform, subagentRequest(context, subagent), origin, { commands: commandsFor(subagent, context) });
  }
}

/** Nobody would read the result of an attached subagent whose parent has ended, unless a person chose that. */
function commandsFor({ detached }: Subagent, parent: RunContext): RunCommand[] {
  const commands = commandsForDescendants(parent.inbox);
  const isOrphan = !detached && parent.result && !parent.inbox.stop;
  return isOrphan ? [{ type: "run.stop_requested", data: { commandId: "parent-ended", only: false } }] : commands;
}

interface Start {
  commands?: RunCommand[];
  /** True when its agent may be paused for it. */
  mayBeHeld?: boolean;
}

/** Creates the run unless it exists. A new one has the commands from its first commit, so no worker gets in first. */
export async function ensureRun(
  platform: Platform,
  request: RunRequest,
  origin: Origin,
  start: Start = {},
): Promise<Run> {
  const { commands = [], mayBeHeld = false } = start;
  const run = await platform.entities.update(runEntity, request.runId, origin, (now) =>
    phaseOf(now) === "new" ? [requested(request, mayBeHeld), ...commands] : [],
  );
  await sendNewCommands(platform, request.runId, commands, origin);
  if (phaseOf(run) === "queued") await tendRun(platform, request.runId, origin);
  return run;
}

export async function sendNewCommands(
  { entities, journal }: Platform,
  runId: string,
  commands: RunCommand[],
  origin: Origin,
): Promise<void> {
  if (commands.length === 0) return;
  const run = await entities.load(runEntity, runId);
  const at = new Date().toISOString();
  const news = commands.filter((command) => run.can({ ...command, at }));
  if (news.length > 0) await journal.send({ kind: "run", id: runId }, origin, news);
}

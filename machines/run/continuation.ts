import type { NewRunEvent, RunCommand } from "../../schemas/events/run.ts";
import type { Handover, RunRequest } from "../../schemas/run.ts";
import { requestIn, type RunContext } from "./context.ts";
import { priorTailOf } from "./prior-tail.ts";

export function requested(request: RunRequest): NewRunEvent {
  return { type: "run.requested", data: { ...request, item: 1, queued: needsSlot(request) } };
}

export function needsSlot({ settings }: RunRequest): boolean {
  return settings.max_concurrent_runs > 0;
}

export function restart(run: RunContext): NewRunEvent {
  const { runId, restartAttempt, restartsLeft } = requestIn(run);
  const firstRunId = restartAttempt === 0 ? runId : runId.slice(0, -`-r${restartAttempt}`.length);
  const attempt = restartAttempt + 1;
  return {
    type: "run.restarted",
    data: { runId, attempt, childRunId: `${firstRunId}-r${attempt}`, restartsLeft: restartsLeft - 1 },
  };
}

export function handoverOf(run: RunContext): Handover {
  return { priorTail: priorTailOf(run.tail, run.request?.handover?.priorTail), pinned: run.pinned };
}

/** The same run again, with a fresh turn budget and one restart fewer. */
export function continuationOf(parent: RunContext, childRunId: string): RunRequest {
  const request = requestIn(parent);
  return {
    ...request,
    runId: childRunId,
    parentRunId: request.runId,
    relation: "continuation",
    restartAttempt: request.restartAttempt + 1,
    restartsLeft: request.restartsLeft - 1,
    chainSpentCents: request.chainSpentCents + (parent.spend.costCents ?? 0),
    handover: handoverOf(parent),
    setup: parent.setup,
  };
}

/** What was asked of a restarted run and is now for its continuation to do. */
export function commandsToPassOn({ inbox }: RunContext): RunCommand[] {
  const commands: RunCommand[] = inbox.steering.map((data) => ({ type: "run.steered", data }));
  if (inbox.pause) commands.push(inbox.pause);
  if (inbox.stop?.only === false) {
    commands.push({ type: "run.stop_requested", data: { commandId: inbox.stop.commandId, only: false } });
  }
  return commands;
}

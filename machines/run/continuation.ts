import type { NewRunEvent, RunCommand } from "../../schemas/events/run.ts";
import type { Handover, RunRequest } from "../../schemas/run.ts";
import { type Inbox, requestIn, type RunContext } from "./context.ts";
import { approvedPushes } from "./held-pushes.ts";
import { chainSpentCents } from "./limits.ts";
import { priorTailOf } from "./prior-tail.ts";

export function requested(request: RunRequest, mayBeHeld = false): NewRunEvent {
  const queued = mayBeHeld || needsSlot(request);
  return { type: "run.requested", data: { ...request, item: 1, queued, held: mayBeHeld || undefined } };
}

export function needsSlot({ settings }: RunRequest): boolean {
  return settings.max_concurrent_runs > 0;
}

/** Names a chain: the run that its continuations descend from. */
export function firstRunIdOf({ runId, restartAttempt }: Pick<RunRequest, "runId" | "restartAttempt">): string {
  return restartAttempt === 0 ? runId : runId.slice(0, -`-r${restartAttempt}`.length);
}

export function restart(run: RunContext): NewRunEvent {
  const { runId, restartAttempt, restartsLeft } = requestIn(run);
  const firstRunId = firstRunIdOf({ runId, restartAttempt });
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
    relation: request.depth === 0 ? "continuation" : "subagent",
    restartAttempt: request.restartAttempt + 1,
    restartsLeft: request.restartsLeft - 1,
    chainSpentCents: chainSpentCents(parent),
    handover: { ...handoverOf(parent), deliverable: parent.deliverable },
    approvedPushes: parent.heldPushes ? approvedPushes(parent) : request.approvedPushes,
    setup: parent.setup,
  };
}

/** What was asked of a restarted run and is now for its continuation to do. */
export function commandsToPassOn({ inbox }: RunContext): RunCommand[] {
  const commands = inbox.steering.map((data): RunCommand => ({ type: "run.steered", data }));
  if (inbox.compact) commands.push({ type: "run.compact_requested", data: inbox.compact });
  return [...commands, ...commandsForDescendants(inbox)];
}

/** Pausing or stopping a run does the same to all that work for it. */
export function commandsForDescendants(inbox: Inbox): RunCommand[] {
  // All of them, so that a pause which a slower dispatcher passes on after its resume is known by then.
  const commands: RunCommand[] = [...inbox.pauses];
  if (inbox.stop?.only === false) {
    commands.push({ type: "run.stop_requested", data: { commandId: inbox.stop.commandId, only: false } });
  }
  return commands;
}

import type { NewRunEvent } from "../../schemas/events/run.ts";
import { approvalOutcome } from "./approval.ts";
import { isPaused, requestIn, type RunContext } from "./context.ts";
import { needsSlot } from "./continuation.ts";
import { unfinishedSubagents } from "./delegation.ts";
import { end } from "./ending.ts";
import { awaitsPushApproval } from "./held-pushes.ts";
import { phaseOf, type Run } from "./machine.ts";

/** What is due for a run that no worker holds: its ending after a stop, or its waking. */
export function nextWhileUnowned(run: Run, nowMs: number): NewRunEvent[] {
  const { context } = run;
  const phase = phaseOf(run);
  // A stop of the whole chain comes back as the continuation's result instead.
  if (phase === "restarted") return context.inbox.stop?.only ? end(context, "cancelled") : [];
  if (phase !== "queued" && phase !== "runnable" && phase !== "waiting") return [];
  if (context.inbox.stop) return awaitsStoppedSubagents(context) ? [] : end(context, "cancelled");
  if (phase !== "waiting" || !canGoOn(context, nowMs)) return [];
  return [{ type: "run.woken", data: { item: context.item + 1, queued: needsSlot(requestIn(context)) } }];
}

/** They end with it, and it ends after them, so that its totals are whole. */
export function awaitsStoppedSubagents(run: RunContext): boolean {
  return run.inbox.stop?.only === false && unfinishedSubagents(run).length > 0;
}

function canGoOn(run: RunContext, nowMs: number): boolean {
  if (isPaused(run) || backoffLeftMs(run, nowMs) > 0) return false;
  const next = run.openCalls.find(({ subagentId }) => !subagentId);
  if (next) return !next.approval || approvalOutcome(run, next.approval, run.inbox.answer) !== undefined;
  return !awaitsPushApproval(run) && unfinishedSubagents(run).every(({ detached }) => detached);
}

export function backoffLeftMs({ outage }: RunContext, nowMs: number): number {
  return outage?.retryAt ? Date.parse(outage.retryAt) - nowMs : 0;
}

/** True while a back-off or an open request for approval lasts until this time. */
export function awaitsTime(run: Run, dueAt: string): boolean {
  const { outage, openCalls } = run.context;
  const times = [outage?.retryAt, ...openCalls.map(({ approval }) => approval?.expiresAt)];
  return phaseOf(run) !== "ended" && times.includes(dueAt);
}

/** True once the work item's run has ended or waited, so that no worker needs to hold that item. */
export function isItemSpent(run: Run, item: number): boolean {
  const phase = phaseOf(run);
  return run.context.item > item || phase === "waiting" || phase === "restarted" || phase === "ended";
}

import type { NewRunEvent } from "../../schemas/events/run.ts";
import { isPaused, requestIn, type RunContext } from "./context.ts";
import { needsSlot } from "./continuation.ts";
import { end } from "./ending.ts";
import { phaseOf, type Run } from "./machine.ts";

/** What is due for a run that no worker holds: its ending after a stop, or its waking. */
export function nextWhileUnowned(run: Run, nowMs: number): NewRunEvent[] {
  const { context } = run;
  switch (phaseOf(run)) {
    case "queued":
    case "runnable":
      return context.inbox.stop ? end(context, "cancelled") : [];
    case "waiting":
      if (context.inbox.stop) return end(context, "cancelled");
      if (isPaused(context) || backoffLeftMs(context, nowMs) > 0) return [];
      return [{ type: "run.woken", data: { item: context.item + 1, queued: needsSlot(requestIn(context)) } }];
    case "restarted":
      // A stop of the whole chain comes back as the continuation's result instead.
      return context.inbox.stop?.only ? end(context, "cancelled") : [];
    default:
      return [];
  }
}

export function backoffLeftMs({ outage }: RunContext, nowMs: number): number {
  return outage?.retryAt ? Date.parse(outage.retryAt) - nowMs : 0;
}

/** True once the work item's run has ended or waited, so that no worker needs to hold that item. */
export function isItemSpent(run: Run, item: number): boolean {
  const phase = phaseOf(run);
  return run.context.item > item || phase === "waiting" || phase === "restarted" || phase === "ended";
}

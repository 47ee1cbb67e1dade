import type { Presence } from "../../schemas/api/agents.ts";
import type { RunEvent } from "../../schemas/events/run.ts";
import type { EndStatus } from "../../schemas/run.ts";

export type OpenState = "pending" | "running" | "blocked";

/** What each event makes of a run that has not ended. Null takes it off the roster. */
export function stateAfter(event: RunEvent): OpenState | null | undefined {
  switch (event.type) {
    case "run.requested":
      return "pending";
    case "run.started":
    case "run.woken":
      return "running";
    case "run.liveness_changed":
      return event.data.liveness === "blocked" ? "blocked" : "running";
    // From a restart on, the continuation speaks for the chain.
    case "run.restarted":
    case "AgentRunCompleted":
      return null;
    default:
      return undefined;
  }
}

/** A blocked run outweighs those at work, since it is the one that may need a person. */
export function presenceOf(open: Record<OpenState, number>, lastEnding: EndStatus | undefined): Presence {
  if (open.blocked > 0) return "blocked";
  if (open.running > 0) return "running";
  if (lastEnding === undefined) return "neverRun";
  if (lastEnding === "error") return "failed";
  return lastEnding === "completed" || lastEnding === "cancelled" ? "idle" : "blocked";
}

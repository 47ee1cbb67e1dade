import type { Entity } from "../../schemas/events/entities.ts";
import type { NewStandingEvent, Pause } from "../../schemas/events/standing.ts";

export interface Standing {
  pauses: Pause[];
  /** The runs that stay pending because of them. */
  heldRunIds: string[];
}

export const standingEntity: Entity<"standing", Standing> = {
  kind: "standing",
  snapshotName: "standing-1",
  initial: { pauses: [], heldRunIds: [] },
  evolve(standing, event) {
    const { pauses, heldRunIds } = standing;
    switch (event.type) {
      case "AgentPaused": {
        const { cause, reason, gate } = event.data;
        return { ...standing, pauses: [...pauses.filter((pause) => pause.cause !== cause), { cause, reason, gate }] };
      }
      case "AgentResumed":
        return { ...standing, pauses: pauses.filter(({ cause }) => !event.data.causes.includes(cause)) };
      case "run.held":
        return { ...standing, heldRunIds: [...heldRunIds, event.data.runId] };
      case "run.unheld":
        return { ...standing, heldRunIds: heldRunIds.filter((runId) => runId !== event.data.runId) };
    }
  },
};

/** What a person, a ticket or a pipeline asks of a paused agent still runs, unless the pause is a gate. */
export function holdsBack({ pauses }: Standing, automatic: boolean): boolean {
  return pauses.some(({ gate }) => gate || automatic);
}

export function setHeld({ heldRunIds }: Standing, runId: string, isHeld: boolean): NewStandingEvent[] {
  return isHeld === heldRunIds.includes(runId) ? [] : [{ type: isHeld ? "run.held" : "run.unheld", data: { runId } }];
}

import { isDeepStrictEqual } from "node:util";
import type { Entity } from "../../schemas/events/entities.ts";
import { type NewStandingEvent, Pause } from "../../schemas/events/standing.ts";

const BY_HAND = "person";
/** Only this month's causes matter, and a month has one for each cap. */
const MAX_OVERRULED = 50;

export interface Standing {
  agent?: string;
  pauses: Pause[];
  /** The runs that stay pending because of them. */
  heldRunIds: string[];
  /** The causes that a person lifted. */
  overruled: string[];
}

export const standingEntity: Entity<"standing", Standing> = {
  kind: "standing",
  snapshotName: "standing-2",
  initial: { pauses: [], heldRunIds: [], overruled: [] },
  evolve(standing, event) {
    const { pauses, heldRunIds, overruled } = standing;
    switch (event.type) {
      case "AgentPaused": {
        const others = pauses.filter(({ cause }) => cause !== event.data.cause);
        return { ...standing, agent: event.data.agent, pauses: [...others, Pause.parse(event.data)] };
      }
      case "AgentResumed": {
        const { causes, by } = event.data;
        return {
          ...standing,
          pauses: pauses.filter(({ cause }) => !causes.includes(cause)),
          overruled: by === undefined ? overruled : [...new Set([...overruled, ...causes])].slice(-MAX_OVERRULED),
        };
      }
      case "run.held":
        return { ...standing, heldRunIds: [...heldRunIds, event.data.runId] };
      case "run.unheld":
        return { ...standing, heldRunIds: heldRunIds.filter((runId) => runId !== event.data.runId) };
      default:
        return standing;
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

export function pauseByHand(
  standing: Standing,
  agent: string,
  terms: Pick<Pause, "reason" | "gate">,
): NewStandingEvent[] {
  const pause = { cause: terms.gate ? `${BY_HAND}:gate` : BY_HAND, ...terms };
  if (standing.pauses.some((each) => isDeepStrictEqual(each, pause))) return [];
  const replaced = standing.pauses.filter(({ cause }) => cause.startsWith(BY_HAND) && cause !== pause.cause);
  return [{ type: "AgentPaused", data: { ...pause, agent } }, ...lift(standing, replaced)];
}

export function resumeByHand(standing: Standing, by: string): NewStandingEvent[] {
  return lift(standing, standing.pauses, by);
}

/** Makes `wanted` the agent's only pauses that lapse at `until`, but for those that a person has lifted. */
export function keepPausedUntil(standing: Standing, agent: string, until: string, wanted: Pause[]): NewStandingEvent[] {
  const present = standing.pauses.filter((pause) => pause.until === until);
  const lacking = (pauses: Pause[]) => (pause: Pause) => !pauses.some(({ cause }) => cause === pause.cause);
  const added = wanted.filter(lacking(present)).filter(({ cause }) => !standing.overruled.includes(cause));
  const events = added.map((pause): NewStandingEvent => ({ type: "AgentPaused", data: { ...pause, agent, until } }));
  if (added.length > 0 && present.length === 0)
    events.push({ type: "timer.set", data: { timerId: "lapse", dueAt: until } });
  return [...events, ...lift(standing, present.filter(lacking(wanted)))];
}

export function lapse(standing: Standing, now: string): NewStandingEvent[] {
  return lift(
    standing,
    standing.pauses.filter(({ until }) => until !== undefined && until <= now),
  );
}

function lift({ agent }: Standing, pauses: Pause[], by?: string): NewStandingEvent[] {
  const causes = pauses.map(({ cause }) => cause);
  return agent && causes.length > 0 ? [{ type: "AgentResumed", data: { agent, causes, by } }] : [];
}

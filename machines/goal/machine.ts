import { assign, setup } from "xstate";
import type { Entity } from "../../schemas/events/entities.ts";
import type { GoalEvent, GoalTerms } from "../../schemas/events/goal.ts";
import { Goal, GoalEnding } from "../../schemas/goal.ts";
import type { Wake } from "../../schemas/run.ts";
import { type Plain, plainFoldOf } from "../fold/plain-fold.ts";
import { addCents } from "../run/spend.ts";

const REMEMBERED_SEGMENTS = 50;

interface GoalContext extends Pick<
  Goal,
  "reason" | "summary" | "spentCents" | "segmentCount" | "segments" | "createdAt" | "endedAt"
> {
  terms?: GoalTerms;
  /** The segment or check that is at work, or waits to be. */
  runId?: string;
  isReached: boolean;
  fruitlessInARow: number;
  /** How often it was paused or resumed. Each time is a command of its own to the segment. */
  switches: number;
}

/** Of a goal's runs, only a check is woken by another run. */
export function isCheck({ childRunId }: Wake): boolean {
  return childRunId !== undefined;
}

function changesFor(goal: GoalContext, event: GoalEvent): Partial<GoalContext> {
  switch (event.type) {
    case "GoalStarted":
      return { terms: event.data, spentCents: event.data.priced ? 0 : null, createdAt: event.at };
    case "work.requested": {
      const { runId, wake } = event.data;
      if (isCheck(wake)) {
        const segments = goal.segments.map((each) =>
          each.runId === wake.childRunId ? { ...each, checkRunId: runId } : each,
        );
        return { runId, segments };
      }
      const segment = { number: goal.segmentCount + 1, runId };
      const segments = [...goal.segments, segment].slice(-REMEMBERED_SEGMENTS);
      return { runId, segmentCount: segment.number, segments };
    }
    case "goal.reached":
      return { isReached: true, summary: event.data.summary };
    case "goal.segment_ended": {
      const { runId, status, costCents, isFruitless, summary } = event.data;
      return {
        runId: undefined,
        segments: goal.segments.map((each) => (each.runId === runId ? { ...each, status, costCents } : each)),
        // A goal with a budget must keep a sum, whatever is unknown about one segment.
        spentCents: addCents(goal.spentCents, costCents ?? 0),
        summary: goal.isReached ? goal.summary : summary,
        fruitlessInARow: isFruitless ? goal.fruitlessInARow + 1 : 0,
      };
    }
    case "goal.check_ended":
      return { runId: undefined, spentCents: addCents(goal.spentCents, event.data.costCents ?? 0) };
    case "GoalPaused":
      return { reason: event.data.reason, switches: goal.switches + 1 };
    case "GoalResumed":
      return { reason: undefined, switches: goal.switches + 1 };
    case "GoalEnded":
      return { reason: event.data.reason, endedAt: event.at };
    case "keys.released":
      return {};
  }
}

const note = { actions: "note" } as const;
const whileOpen = {
  "goal.reached": note,
  "work.requested": note,
  GoalEnded: GoalEnding.options.map(
    (target) => ({ guard: { type: "isEndingAs", params: target }, target, ...note }) as const,
  ),
};

/** A goal's life. A segment may still end after the goal has, and its cost counts all the same. */
export const goalMachine = setup({
  types: { context: {} as GoalContext, events: {} as GoalEvent },
  actions: { note: assign(({ context, event }) => changesFor(context, event)) },
  guards: { isEndingAs: ({ event }, status: GoalEnding) => event.type === "GoalEnded" && event.data.status === status },
}).createMachine({
  id: "goal",
  context: {
    spentCents: 0,
    segmentCount: 0,
    segments: [],
    createdAt: "",
    isReached: false,
    fruitlessInARow: 0,
    switches: 0,
  },
  initial: "new",
  on: { "goal.segment_ended": note, "goal.check_ended": note },
  states: {
    new: { on: { GoalStarted: { target: "active", ...note } } },
    active: { on: { ...whileOpen, GoalPaused: { target: "paused", ...note } } },
    paused: { on: { ...whileOpen, GoalResumed: { target: "active", ...note } } },
    completed: {},
    exhausted: {},
    failed: {},
    cancelled: {},
  },
});

export type GoalState = Plain<typeof goalMachine>;

export const goalEntity: Entity<"goal", GoalState> = {
  kind: "goal",
  snapshotName: "goal-1",
  ...plainFoldOf(goalMachine),
};

export function termsIn({ context: { terms } }: GoalState): GoalTerms {
  if (!terms) throw new Error("The goal has not started.");
  return terms;
}

/** True once nothing about the goal will change. */
export function isOver({ context }: GoalState): boolean {
  return context.endedAt !== undefined && context.runId === undefined;
}

export function viewOf({ value: status, context }: GoalState): Goal {
  return Goal.parse({ ...context.terms, ...context, status });
}

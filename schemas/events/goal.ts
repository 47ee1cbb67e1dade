import { z } from "zod";
import { Goal, GoalEnding } from "../goal.ts";
import { Id, Name } from "../names.ts";
import { EndStatus } from "../run.ts";
import { CostCents } from "../usage.ts";
import { type Dated, type EventOf, fact } from "./catalogue.ts";
import { GoalRequest } from "./space.ts";
import { keyEvents } from "./sponsor.ts";
import { workEvents } from "./work.ts";

export const GoalTerms = GoalRequest.extend({
  workspace: Name,
  segmentCents: z.number().positive().describe("What one segment may spend."),
});
export type GoalTerms = z.infer<typeof GoalTerms>;

export const goalEvents = {
  GoalStarted: {
    description: "Work on a /goal or a /loop began.",
    data: GoalTerms,
    published: Goal.pick({ spaceId: true, kind: true, objective: true, agent: true, budgetCents: true }),
  },
  "goal.reached": {
    description: "The agent called complete_goal. The goal ends with this segment.",
    data: z.object({ summary: z.string() }),
  },
  "goal.segment_ended": fact(
    "A goal's segment ended, and its cost is counted.",
    z.object({
      runId: Id,
      status: EndStatus,
      isFruitless: z.boolean().describe("True when it failed, or ended with no answer."),
      summary: z.string(),
      costCents: CostCents,
    }),
  ),
  "goal.check_ended": {
    description: "The space's checker has reviewed a segment, and its cost is counted.",
    data: z.object({ runId: Id, costCents: CostCents }),
  },
  GoalPaused: fact("A goal starts no further segment, and the one at work pauses.", z.object({ reason: z.string() })),
  GoalResumed: fact("A paused goal goes on.", z.object({})),
  GoalEnded: fact("A goal is over.", z.object({ status: GoalEnding, reason: z.string().optional() })),
  ...workEvents,
  ...keyEvents,
};

export type NewGoalEvent = EventOf<typeof goalEvents>;
export type GoalEvent = Dated<NewGoalEvent>;

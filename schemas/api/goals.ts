import { z } from "zod";
import { Goal, GoalStatus, Segment } from "../goal.ts";
import { Id } from "../names.ts";
import { WorkspacePage } from "./page.ts";
import type { Route } from "./route.ts";

const params = z.object({ goalId: Id });

const GoalProgress = Goal.pick({ status: true, reason: true, spentCents: true, budgetCents: true }).extend({
  segment: Segment.optional().describe("Set when one has begun. Its run can be streamed."),
  checkRunId: Id.optional().describe("Set when the space's checker has begun to review a segment."),
});

export const goalRoutes = {
  "GET /v1/goals": {
    summary: "List goals and loops, newest first. One is started with /goal or /loop in a message.",
    query: WorkspacePage.extend({ status: GoalStatus.optional() }),
    response: z.object({ goals: z.array(Goal) }),
  },
  "GET /v1/goals/{goalId}": { summary: "Show a goal with its segments.", params, response: Goal },
  "GET /v1/goals/{goalId}/stream": {
    summary: "Stream a goal's segments and changes of status from its start, until its last segment has ended.",
    params,
    response: GoalProgress,
    streams: true,
  },
  "POST /v1/goals/{goalId}/pause": {
    summary: "Pause a goal, and its segment at the next turn.",
    params,
    response: Goal,
  },
  "POST /v1/goals/{goalId}/resume": { summary: "Let a paused goal go on.", params, response: Goal },
  "POST /v1/goals/{goalId}/cancel": { summary: "End a goal, and stop its segment.", params, response: Goal },
} satisfies Record<string, Route>;

import { z } from "zod";
import { GoalRequest } from "./events/space.ts";
import { Count, Id, Name, Timestamp } from "./names.ts";
import { EndStatus } from "./run.ts";
import { CostCents } from "./usage.ts";

export const GoalEnding = z.enum(["completed", "exhausted", "failed", "cancelled"]);
export type GoalEnding = z.infer<typeof GoalEnding>;

export const GoalStatus = z
  .enum(["active", "paused", ...GoalEnding.options])
  .describe("A goal is exhausted when its budget or its segments ran out first.");
export type GoalStatus = z.infer<typeof GoalStatus>;

export const Segment = z.object({
  number: Count,
  runId: Id,
  status: EndStatus.optional().describe("Absent until it has ended."),
  costCents: CostCents.optional(),
  checkRunId: Id.optional().describe("The run in which the space's checker reviews it."),
});
export type Segment = z.infer<typeof Segment>;

export const Goal = GoalRequest.pick({
  goalId: true,
  spaceId: true,
  kind: true,
  objective: true,
  maxSegments: true,
  agent: true,
  askedBy: true,
}).extend({
  workspace: Name,
  status: GoalStatus,
  reason: z.string().optional().describe("Why it is paused, or ended without being completed."),
  summary: z.string().optional().describe("What the agent gave to complete_goal, or else the latest segment's answer."),
  budgetCents: z.number().optional().describe("Absent on a model with no price."),
  spentCents: CostCents.describe("By the segments and checks that have ended, with their subagents."),
  segmentCount: Count,
  segments: z.array(Segment).describe("The latest 50, oldest first."),
  createdAt: Timestamp,
  endedAt: Timestamp.optional(),
});
export type Goal = z.infer<typeof Goal>;

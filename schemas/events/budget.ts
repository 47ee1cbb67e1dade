import { z } from "zod";
import { Id, Name, Timestamp } from "../names.ts";
import { CostCents } from "../usage.ts";
import { type EventOf, fact } from "./catalogue.ts";

export const Month = z.string().regex(/^[2-9]\d{3}-(0[1-9]|1[0-2])$/, "Give a month such as 2027-01");

export const Charge = z.object({
  runId: Id,
  agent: Name,
  costCents: z.number().nonnegative().nullable().describe("Of this run alone; null when its model has no price."),
  endedAt: Timestamp,
});
export type Charge = z.infer<typeof Charge>;

export const Incident = z.object({
  incidentId: Id,
  month: Month.describe("In UTC."),
  level: z.enum(["soft", "hard"]).describe("Soft is a warning. Hard is the cap itself, and pauses."),
  scope: z.enum(["agent", "workspace"]),
  agent: Name.optional().describe("Absent when the cap is the workspace's."),
  spentCents: z.number(),
  capCents: z.number(),
  gate: z.boolean().describe("True when the cap holds all new work, not only what starts by itself."),
});
export type Incident = z.infer<typeof Incident>;

export const budgetEvents = {
  "runs.charged": {
    description: "Runs that ended were added to their workspace's month.",
    data: z.object({
      charges: z.array(Charge),
      latestEndedAt: Timestamp.describe("No run that was charged up to here ended later."),
    }),
  },
  BudgetThresholdCrossed: fact("A month's spend reached a threshold. Once for each month, cap and level.", Incident),
  BudgetEvaluated: fact(
    "A goal's segment is charged, with its continuations and subagents, and any pause is recorded.",
    z.object({ runId: Id, goalId: Id, costCents: CostCents }),
  ),
};

export type NewBudgetEvent = EventOf<typeof budgetEvents>;

import { z } from "zod";
import { Incident, Month } from "../events/budget.ts";
import { Count, Name, Timestamp } from "../names.ts";
import type { Route } from "./route.ts";

export const Cap = z.object({ capCents: z.number(), softPercent: z.number(), gate: z.boolean() });
export type Cap = z.infer<typeof Cap>;

export const SpendAndCap = z.object({
  spentCents: z.number().describe("By the runs that ended in the month."),
  cap: Cap.nullable().describe("Null when unlimited, and for any month but the present one."),
});

export const BudgetMonth = SpendAndCap.extend({
  month: Month,
  agents: z.array(
    SpendAndCap.extend({
      agent: Name,
      runs: Count.describe("Continuations and subagents too, but not runs that cost nothing."),
      unpricedRuns: Count.describe("Those whose model has no known price, and which no cap can count."),
    }),
  ),
  incidents: z.array(Incident.extend({ at: Timestamp })),
});
export type BudgetMonth = z.infer<typeof BudgetMonth>;

export const budgetRoutes = {
  "GET /v1/workspaces/{workspace}/budget": {
    summary: "Show spend against caps, by month and agent, newest month first.",
    params: z.object({ workspace: Name }),
    query: z.object({
      month: Month.optional().describe("The newest month to show. By default the present one."),
      months: z.coerce.number().int().min(1).max(60).default(1),
    }),
    response: z.object({ months: z.array(BudgetMonth) }),
  },
} satisfies Record<string, Route>;

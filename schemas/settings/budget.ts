import { z } from "zod";

const MonthlyCents = z.number().nonnegative();

export const DEFAULT_SOFT_PERCENT = 80;

export const BudgetPolicy = z.strictObject({
  monthly_budget_cents: MonthlyCents.describe("The cap for a calendar month in UTC. 0 is unlimited."),
  soft_percent: z
    .number()
    .positive()
    .max(100)
    .optional()
    .meta({ description: "The share of the cap at which it warns.", default: DEFAULT_SOFT_PERCENT }),
  gate: z.boolean().optional().describe("At the cap, hold all new work, not only what starts by itself."),
});
export type BudgetPolicy = z.infer<typeof BudgetPolicy>;

/** Settings of an agent. */
export const budgetSettings = {
  monthly_budget_cents: MonthlyCents.default(0).describe(
    "The agent is paused once it has spent this in a calendar month (UTC). 0 is unlimited.",
  ),
  budget_policy: BudgetPolicy.optional().describe("The agent's cap, in place of monthly_budget_cents."),
};

/** Settings of a workspace. */
export const workspaceBudgetSettings = {
  budget_policy: BudgetPolicy.optional().describe("A cap on what all agents spend together."),
};

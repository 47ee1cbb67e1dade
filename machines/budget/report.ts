import type { BudgetMonth } from "../../schemas/api/budgets.ts";
import { agentNames } from "../workspace/agents.ts";
import { type BudgetTerms, capOf } from "./caps.ts";
import { type Ledger, spentCents } from "./ledger.ts";

/** Today's caps say nothing about an earlier month, whose incidents name the caps of their time. */
export function reportMonth(ledger: Ledger, { month, settings }: BudgetTerms, isCurrent: boolean): BudgetMonth {
  const capFor = (agent?: string): BudgetMonth["cap"] => (isCurrent && capOf(settings, agent)) || null;
  const spenders = ledger.agents.map(({ agent }) => agent);
  const agents = (isCurrent ? agentNames(settings, spenders) : spenders.toSorted()).map((agent) => ({
    agent,
    spentCents: 0,
    runs: 0,
    unpricedRuns: 0,
    ...ledger.agents.find((each) => each.agent === agent),
    cap: capFor(agent),
  }));
  return { month, spentCents: spentCents(ledger), cap: capFor(), agents, incidents: ledger.incidents };
}

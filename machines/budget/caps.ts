import type { Cap } from "../../schemas/api/budgets.ts";
import type { Incident, NewBudgetEvent } from "../../schemas/events/budget.ts";
import type { Pause } from "../../schemas/events/standing.ts";
import type { RunRequest } from "../../schemas/run.ts";
import { type BudgetPolicy, DEFAULT_SOFT_PERCENT } from "../../schemas/settings/budget.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import { deriveId } from "../derive-id.ts";
import { formatCost } from "../text/cost.ts";
import { type Ledger, ledgerId, spentCents } from "./ledger.ts";

/** What a month's spend is held against. */
export interface BudgetTerms {
  workspace: string;
  month: string;
  settings: WorkspaceSettings;
}

/** An agent's cap, or with no agent the workspace's. Undefined is unlimited. */
export function capOf(settings: WorkspaceSettings, agent?: string): Cap | undefined {
  const policy = agent === undefined ? settings.budget_policy : policyOf(settings, agent);
  const {
    monthly_budget_cents: capCents,
    soft_percent: softPercent = DEFAULT_SOFT_PERCENT,
    gate = false,
  } = policy ?? {};
  return capCents ? { capCents, softPercent, gate } : undefined;
}

/** Whether any cap counts this run's cost: its own, its chain's, its agent's or the workspace's. */
export function isCostCapped({ priced, settings: own, agent }: RunRequest, settings: WorkspaceSettings): boolean {
  const cap = own.max_cost_cents ?? own.max_chain_cost_cents ?? capOf(settings, agent.name) ?? capOf(settings);
  return priced && cap !== undefined;
}

function policyOf({ defaults, agents }: WorkspaceSettings, agent: string): BudgetPolicy {
  const { budget_policy, monthly_budget_cents = 0 } = { ...defaults, ...agents?.[agent] };
  return budget_policy ?? { monthly_budget_cents };
}

/** The incidents that the month's spend calls for and the ledger lacks. */
export function crossThresholds(ledger: Ledger, terms: BudgetTerms): NewBudgetEvent[] {
  return [...ledger.agents.map(({ agent }) => agent), undefined]
    .flatMap((agent) => reachedBy(ledger, terms, agent))
    .filter(({ incidentId }) => !ledger.incidents.some((known) => known.incidentId === incidentId))
    .map((data) => ({ type: "BudgetThresholdCrossed", data }));
}

/** One for the agent's own cap and one for the workspace's, where the spend has reached them. */
export function pausesFor(ledger: Ledger, terms: BudgetTerms, agent: string): Pause[] {
  return [...reachedBy(ledger, terms, agent), ...reachedBy(ledger, terms, undefined)]
    .filter(({ level }) => level === "hard")
    .map((incident) => ({
      // A policy that becomes a gate, or stops being one, gives another pause.
      cause: `budget:${incident.incidentId}${incident.gate ? ":gate" : ""}`,
      reason: describeIncident(incident),
      gate: incident.gate,
    }));
}

export function describeIncident({ agent, spentCents: spent, capCents, month }: Incident): string {
  const whose = agent ? `The agent ${agent}` : "The workspace";
  return `${whose} has spent ${formatCost(spent)} of its ${formatCost(capCents)} for ${month}.`;
}

function reachedBy(ledger: Ledger, { workspace, month, settings }: BudgetTerms, agent?: string): Incident[] {
  const cap = capOf(settings, agent);
  if (!cap) return [];
  const { capCents, softPercent, gate } = cap;
  const spent = spentCents(ledger, agent);
  const thresholds = { soft: (capCents * softPercent) / 100, hard: capCents };
  return (["soft", "hard"] as const)
    .filter((level) => spent >= thresholds[level])
    .map((level) => ({
      incidentId: deriveId("inc", ledgerId(workspace, month), agent ?? "", level, String(capCents)),
      month,
      level,
      scope: agent ? "agent" : "workspace",
      agent,
      spentCents: spent,
      capCents,
      gate,
    }));
}

import type { Charge, Incident, NewBudgetEvent } from "../../schemas/events/budget.ts";
import type { Entity } from "../../schemas/events/entities.ts";

/** How many of the runs that were charged last are known without reading the journal. */
export const REMEMBERED_RUNS = 1000;

export interface AgentSpend {
  agent: string;
  spentCents: number;
  runs: number;
  unpricedRuns: number;
}

/** What a workspace spent in one month. */
export interface Ledger {
  agents: AgentSpend[];
  incidents: (Incident & { at: string })[];
  runs: number;
  remembered: Pick<Charge, "runId" | "endedAt">[];
  latestEndedAt: string;
  /** A charged run that ended later than this is still remembered. */
  forgottenUpTo: string;
}

export const ledgerEntity: Entity<"budget", Ledger> = {
  kind: "budget",
  snapshotName: "ledger-1",
  initial: { agents: [], incidents: [], runs: 0, remembered: [], latestEndedAt: "", forgottenUpTo: "" },
  evolve(ledger, event) {
    if (event.type === "BudgetThresholdCrossed")
      return { ...ledger, incidents: [...ledger.incidents, { ...event.data, at: event.at }] };
    if (event.type !== "runs.charged") return ledger;

    const { charges, latestEndedAt } = event.data;
    const known = [...ledger.remembered, ...charges.map(({ runId, endedAt }) => ({ runId, endedAt }))];
    return {
      ...ledger,
      agents: addCharges(ledger.agents, charges),
      runs: ledger.runs + charges.length,
      remembered: known.slice(-REMEMBERED_RUNS),
      latestEndedAt,
      forgottenUpTo: latestOf(known.slice(0, -REMEMBERED_RUNS), ledger.forgottenUpTo),
    };
  },
};

export function ledgerId(workspace: string, month: string): string {
  return `${workspace}-${month}`;
}

/** By one agent, or by all. */
export function spentCents({ agents }: Ledger, agent?: string): number {
  return agents.reduce(
    (sum, each) => (agent === undefined || each.agent === agent ? add(sum, each.spentCents) : sum),
    0,
  );
}

/** The charges that the ledger does not remember, each once. They are new, or so old that it has forgotten them. */
export function unremembered({ remembered }: Ledger, charges: Charge[]): Charge[] {
  const byRun = new Map(charges.map((charge) => [charge.runId, charge]));
  for (const { runId } of remembered) byRun.delete(runId);
  return [...byRun.values()];
}

/**
 * Charges the runs that are surely new, and leaves out any that it may have forgotten. Those need a search of the
 * journal: `absentAt` is the ledger's count of runs before a search that found none of `charges`.
 */
export function charge(ledger: Ledger, charges: Charge[], absentAt = -Infinity): NewBudgetEvent[] {
  const remembersAllSince = ledger.runs - absentAt <= REMEMBERED_RUNS;
  const fresh = unremembered(ledger, charges).filter(
    ({ endedAt }) => remembersAllSince || endedAt > ledger.forgottenUpTo,
  );
  const latestEndedAt = latestOf(fresh, ledger.latestEndedAt);
  return fresh.length > 0 ? [{ type: "runs.charged", data: { charges: fresh, latestEndedAt } }] : [];
}

function addCharges(agents: AgentSpend[], charges: Charge[]): AgentSpend[] {
  const byAgent = new Map(agents.map((spend) => [spend.agent, spend]));
  for (const { agent, costCents } of charges) {
    const before = byAgent.get(agent) ?? { spentCents: 0, runs: 0, unpricedRuns: 0 };
    byAgent.set(agent, {
      agent,
      spentCents: add(before.spentCents, costCents ?? 0),
      runs: before.runs + 1,
      unpricedRuns: before.unpricedRuns + (costCents === null ? 1 : 0),
    });
  }
  return [...byAgent.values()];
}

/** In millionths of a cent, so that ten tenths reach a cap of one, in any order. */
function add(a: number, b: number): number {
  return (Math.round(a * 1e6) + Math.round(b * 1e6)) / 1e6;
}

function latestOf(runs: { endedAt: string }[], atLeast: string): string {
  return runs.reduce((latest, { endedAt }) => (endedAt > latest ? endedAt : latest), atLeast);
}

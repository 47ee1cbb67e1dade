import type { EndStatus } from "../../schemas/run.ts";
import { requestIn, type RunContext } from "./context.ts";

type HardLimit = Extract<EndStatus, "time_limit" | "token_limit" | "budget_limit">;

export interface ReachedLimit {
  status: HardLimit;
  setting: string;
  value: number;
}

/** The time, token or cost limit that allows no further model call. */
export function reachedLimit(run: RunContext): ReachedLimit | undefined {
  const { settings } = requestIn(run);
  const { usage, costCents } = run.spend;
  const check = (
    status: HardLimit,
    setting: keyof typeof settings & `max_${string}`,
    used: number,
  ): ReachedLimit | undefined => {
    const value = settings[setting];
    return value !== undefined && used >= value ? { status, setting, value } : undefined;
  };
  return (
    check("budget_limit", "max_cost_cents", costCents ?? 0) ??
    check("budget_limit", "max_chain_cost_cents", chainSpentCents(run)) ??
    check("token_limit", "max_tokens", usage.inputTokens + usage.outputTokens) ??
    timeLimit(run)
  );
}

/** A subagent that is still at work counts with all that it may spend. */
export function chainSpentCents(run: RunContext): number {
  const delegated = run.subagents.map(({ result, terms }) =>
    result ? result.total.costCents : terms.settings.max_chain_cost_cents,
  );
  return delegated.reduce<number>(
    (sum, cents) => sum + (cents ?? 0),
    requestIn(run).chainSpentCents + (run.spend.costCents ?? 0),
  );
}

export function chainBudgetLeftCents(run: RunContext): number {
  return (requestIn(run).settings.max_chain_cost_cents ?? Infinity) - chainSpentCents(run);
}

export function timeLimit(run: RunContext): ReachedLimit | undefined {
  const value = requestIn(run).settings.max_seconds;
  return value && timeLeftMs(run) <= 0 ? { status: "time_limit", setting: "max_seconds", value } : undefined;
}

export function timeLeftMs(run: RunContext): number {
  return (requestIn(run).settings.max_seconds ?? Infinity) * 1000 - run.elapsedMs;
}

export function turnsLeft(run: RunContext): number {
  return run.isOutOfTurns ? 0 : (requestIn(run).settings.max_turns || Infinity) - run.spend.turns;
}

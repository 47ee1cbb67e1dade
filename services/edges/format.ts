import { formatCost } from "../../machines/text/cost.ts";
import type { RunReport } from "../../schemas/api/runs.ts";
import type { RunSettings } from "../../schemas/settings/agent.ts";
import type { Spend } from "../../schemas/usage.ts";

export { formatCost };

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatTokens({ usage }: Pick<Spend, "usage">): string {
  return `${usage.estimated ? "about " : ""}${counted(usage.inputTokens + usage.outputTokens, "token")}`;
}

export function formatSpend(spend: Spend): string {
  return `${counted(spend.turns, "turn")}, ${formatTokens(spend)}, cost ${formatCost(spend.costCents)}`;
}

export function formatLimits(settings: Omit<RunSettings, "model">): string {
  const { max_turns, turn_limit_restarts, max_seconds, max_tokens, max_cost_cents, max_chain_cost_cents } = settings;
  return [
    max_turns > 0 ? counted(max_turns, "turn") : "no turn limit",
    counted(turn_limit_restarts, "restart"),
    max_seconds && `${max_seconds} s`,
    max_tokens && counted(max_tokens, "token"),
    max_cost_cents && `${formatCost(max_cost_cents)} a run`,
    max_chain_cost_cents && `${formatCost(max_chain_cost_cents)} in all`,
  ]
    .filter(Boolean)
    .join(", ");
}

export function formatEnding(report: RunReport): string {
  const restarts = report.restarts > 0 ? `${counted(report.restarts, "restart")}, ` : "";
  return `${report.runId} ${report.status}: ${restarts}${formatSpend(report)}`;
}

export function formatAge(at: string): string {
  const seconds = Math.max(0, (Date.now() - Date.parse(at)) / 1000);
  const units = [
    [86_400, "d"],
    [3600, "h"],
    [60, "m"],
  ] as const;
  const [size, unit] = units.find(([each]) => seconds >= each) ?? [1, "s"];
  return `${Math.floor(seconds / size)}${unit} ago`;
}

import type { RunEvent } from "../schemas/events/run.ts";
import type { CounterName, RunLabels } from "../schemas/metrics.ts";

const MAX_LABEL_CHARS = 200;

export interface MeteredRun {
  labels: RunLabels;
  state: string;
}

export type Increment = [name: CounterName, by: number, labels?: Record<string, string>];

const STATE_AFTER: Partial<Record<RunEvent["type"], string>> = {
  "run.claimed": "running",
  "run.waiting": "waiting",
  "run.woken": "pending",
  "run.restarted": "restarted",
};

/** Undefined before the run is requested, and once it has ended. */
export function evolveMetered(run: MeteredRun | undefined, event: RunEvent): MeteredRun | undefined {
  if (event.type === "run.requested") {
    const { workspace, agent, settings } = event.data;
    const model = settings.model.slice(0, MAX_LABEL_CHARS).toWellFormed();
    return { labels: { workspace, agent: agent.name, model }, state: "pending" };
  }
  if (!run || event.type === "AgentRunCompleted") return undefined;
  return { ...run, state: STATE_AFTER[event.type] ?? run.state };
}

/** What an event adds to the counters, given its run as it was before. Spending counts at once, not at the run's end. */
export function incrementsFor(run: MeteredRun, event: RunEvent): Increment[] {
  switch (event.type) {
    case "run.requested":
      return [["stint_runs_requested_total", 1]];
    case "run.claimed":
      return run.state === "running" ? [["stint_run_takeovers_total", 1]] : [];
    case "AgentRunCompleted":
      return [["stint_runs_ended_total", 1, { status: event.data.status }]];
    case "model.failed":
      return [["stint_model_calls_total", 1, { outcome: event.data.kind }]];
    case "model.replied":
    case "model.spent":
    case "context.summarised": {
      const { usage, costCents, elapsedMs } = event.data;
      return [
        ["stint_model_calls_total", 1, { outcome: "ok" }],
        ["stint_model_seconds_total", elapsedMs / 1000],
        ["stint_tokens_total", usage.inputTokens, { type: "input" }],
        ["stint_tokens_total", usage.outputTokens, { type: "output" }],
        ["stint_tokens_total", usage.cacheReadTokens, { type: "cache_read" }],
        ["stint_tokens_total", usage.cacheWriteTokens, { type: "cache_write" }],
        ["stint_cost_usd_total", (costCents ?? 0) / 100],
      ];
    }
    case "tool.completed": {
      const { denied, isError } = event.data;
      return [["stint_tool_calls_total", 1, { outcome: denied ? "denied" : isError ? "error" : "ok" }]];
    }
    default:
      return [];
  }
}

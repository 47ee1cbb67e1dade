/** The labels of every figure about runs. None of them is text that a prompt or a model gave. */
export const RUN_LABELS = ["workspace", "agent", "model"] as const;
export type RunLabels = Record<(typeof RUN_LABELS)[number], string>;

/** What the meter adds up over the whole journal, with the labels that each has besides those of its run. */
export const COUNTERS = {
  stint_runs_requested_total: { help: "Runs that were asked for, continuations and subagents too.", labels: [] },
  stint_runs_ended_total: { help: "Runs that ended.", labels: ["status"] },
  stint_run_takeovers_total: { help: "Times that a worker took a run from one that had died.", labels: [] },
  stint_model_calls_total: { help: "Model calls. The outcome is ok, or the kind of failure.", labels: ["outcome"] },
  stint_model_seconds_total: { help: "Time that the successful model calls took.", labels: [] },
  stint_tokens_total: { help: "Tokens. The input type includes the two cache types.", labels: ["type"] },
  stint_cost_usd_total: { help: "Cost of the model calls that have a price.", labels: [] },
  stint_tool_calls_total: { help: "Tool calls: ok, error or denied.", labels: ["outcome"] },
} as const;
export type CounterName = keyof typeof COUNTERS;

import type { Ask } from "../../schemas/events/work.ts";
import type { RunRequest, RunResult } from "../../schemas/run.ts";
import type { AgentLayer } from "../../schemas/settings/agent.ts";
import { limitSettings } from "../../schemas/settings/limits.ts";
import { cutMiddle } from "../text/cut.ts";

const SUMMARY_CHARS = 4000;

/** How far a run got, for whoever goes on from it. */
export function summaryOf({ status, answer, failure }: Pick<RunResult, "status" | "answer" | "failure">): string {
  const ending = failure?.message ?? (status === "completed" ? undefined : `The run ended as ${status}.`);
  return cutMiddle([answer, ending].filter(Boolean).join("\n\n"), SUMMARY_CHARS);
}

export function lineageAfter({ runId, retry }: RunRequest, result: RunResult): NonNullable<Ask["retry"]> {
  return { parentRunId: runId, attempt: (retry?.attempt ?? 0) + 1, summary: summaryOf(result) };
}

/** A retry keeps its run's model and limits, unless it is given others. What it may do follows the settings of today. */
export function settingsForRetry({ settings, refusal }: RunRequest, given: AgentLayer = {}): AgentLayer {
  const kept = Object.entries(refusal ? {} : settings).filter(([key]) => key === "model" || key in limitSettings);
  return { ...Object.fromEntries(kept), ...given };
}

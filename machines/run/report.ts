import type { RunReport } from "../../schemas/api/runs.ts";
import type { Entity } from "../../schemas/events/entities.ts";
import type { RunLog } from "../../schemas/run.ts";
import { hasEnded, runLogEntity } from "./run-log.ts";
import { addSpend } from "./spend.ts";

/** The run log, with the whole answer. */
export interface RunSummary {
  log?: RunLog;
  answer?: string;
}

export const runSummaryEntity: Entity<"run", RunSummary> = {
  kind: "run",
  initial: {},
  evolve: (summary, event) => ({
    log: runLogEntity.evolve(summary.log, event),
    answer: event.type === "AgentRunCompleted" ? event.data.answer : summary.answer,
  }),
};

/** Reports on a run. Until it has ended, its continuations say how the chain is doing. */
export function reportOn(log: RunLog, answer: string | undefined, continuations: RunLog[]): RunReport {
  const underWay = hasEnded(log) ? [] : continuations;
  // A continuation that has ended has those after it in its total.
  const counted = underWay.slice(0, underWay.findIndex(hasEnded) + 1 || undefined);
  const total = counted.reduce((sum, each) => addSpend(sum, each.total), log.total);
  const { failure } = log;
  return {
    runId: log.runId,
    spaceId: log.spaceId,
    status: log.status,
    answer: answer ?? null,
    turns: total.turns,
    restarts: continuations.length,
    usage: total.usage,
    costCents: total.costCents,
    liveness: underWay.at(-1)?.liveness ?? log.liveness ?? null,
    errorFamily: failure?.family ?? null,
    errorCode: failure?.code ?? null,
    error: failure?.message ?? null,
    denied: [log, ...continuations].flatMap(({ denied }) => denied),
    workdir: log.workdir ?? null,
    runs: [log, ...continuations],
  };
}

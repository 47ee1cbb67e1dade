import type { PipelineEvent } from "../../schemas/events/pipeline.ts";
import { PipelineIdentity, type PipelineRunLog } from "../../schemas/pipeline.ts";
import { addSpend, noSpend } from "../run/spend.ts";

const OPEN = { status: "running", endedAt: null, error: null, errorCode: null } as const;

/** Plain JSON and cheap to fold, so that the read models can keep one for every pipeline run. */
export function evolvePipelineLog(
  log: PipelineRunLog | undefined,
  { type, at, data }: PipelineEvent,
): PipelineRunLog | undefined {
  if (type === "PipelineRunStarted")
    return { ...PipelineIdentity.parse(data), ...noSpend(true), ...OPEN, askedBy: data.askedBy, startedAt: at };
  if (!log) return undefined;
  switch (type) {
    case "pipeline.attempt_ended":
      return data.result.spend ? { ...log, ...addSpend(log, data.result.spend) } : log;
    case "pipeline.stopping":
      return { ...log, status: "stopping" };
    case "pipeline.retried":
      return { ...log, ...OPEN, askedBy: data.askedBy };
    case "PipelineRunCompleted":
      return {
        ...log,
        status: data.status,
        endedAt: at,
        error: data.fault?.message ?? null,
        errorCode: data.fault?.code ?? null,
      };
    default:
      return log;
  }
}

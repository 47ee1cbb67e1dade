import type { PipelineProgress } from "../../schemas/api/pipelines.ts";
import type { PipelineEvent } from "../../schemas/events/pipeline.ts";
import { attemptAtWork, type PipelineContext } from "./context.ts";

/** What a viewer is told of an event, given the run before it. */
export function progressOf(run: PipelineContext, { type, at, data }: PipelineEvent): PipelineProgress | undefined {
  switch (type) {
    case "pipeline.step_started":
      return { at, step: data.step, status: "running" };
    case "PipelineStepCompleted":
      return { at, step: data.step, status: data.status, detail: data.fault?.message };
    case "ApprovalRequested": {
      const { approvalId, detail } = data;
      const step = attemptAtWork(run, approvalId)?.step;
      return step === undefined ? undefined : { at, step, status: "waiting", approvalId, detail };
    }
    case "pipeline.attempt_ended": {
      const step = data.retryAt && attemptAtWork(run, data.attemptId)?.step;
      return step ? { at, step, status: "retrying", detail: data.result.fault?.message } : undefined;
    }
    default:
      return undefined;
  }
}

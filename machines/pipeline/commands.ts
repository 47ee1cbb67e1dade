import { StintError } from "../../schemas/errors.ts";
import type { NewPipelineEvent } from "../../schemas/events/pipeline.ts";
import type { AttemptResult, PipelineCaller, PipelineRequest } from "../../schemas/pipeline.ts";
import { advance } from "./advance.ts";
import { endAttempt } from "./attempt-end.ts";
import { timeAfter } from "./attempt-start.ts";
import { attemptAtWork, deadlineTimerOf, type PipelineContext, requestOf } from "./context.ts";
import { findPipeline } from "./definition.ts";
import type { PipelineRun } from "./machine.ts";

/** Does nothing for a run that exists, so a trigger that comes twice starts one. */
export function start(run: PipelineRun, request: PipelineRequest, now: string): NewPipelineEvent[] {
  if (run.value !== "new") return [];
  const { refusal } = request;
  return advance(run, now, [
    { type: "PipelineRunStarted", data: request },
    ...(refusal
      ? [{ type: "pipeline.stopping", data: { status: "failed", fault: refusal } } as const]
      : deadline({ ...run.context, request }, now)),
  ]);
}

/** Takes in what came of an attempt. A result that comes again changes nothing. */
export function settle(run: PipelineRun, attemptId: string, result: AttemptResult, now: string): NewPipelineEvent[] {
  const attempt = attemptAtWork(run.context, attemptId);
  return attempt ? advance(run, now, endAttempt(run.context, attempt, result, now)) : [];
}

export function cancel(run: PipelineRun, by: string, now: string): NewPipelineEvent[] {
  if (run.value !== "running") return [];
  const fault = { code: "cancelled", message: `It was cancelled by ${by}.` };
  return advance(run, now, [{ type: "pipeline.stopping", data: { status: "cancelled", fault } }]);
}

export function retry(run: PipelineRun, caller: PipelineCaller, now: string): NewPipelineEvent[] {
  const { pipelineRunId, pipeline, parentId, refusal } = requestOf(run.context);
  const retried = { type: "pipeline.retried", data: caller } as const;
  const obstacle = [
    parentId && `It is a step of ${parentId}. Retry that one.`,
    refusal && `It never started. Start a new one with: stint pipeline run ${pipeline}`,
    !run.can({ ...retried, at: now }) && `It is ${run.value}, and only a failed or cancelled one can be.`,
  ].find(Boolean);
  if (obstacle)
    throw new StintError("conflict", "pipeline_not_retriable", `Cannot retry ${pipelineRunId}. ${obstacle}`);
  return advance(run, now, [retried, ...deadline({ ...run.context, round: run.context.round + 1 }, now)]);
}

function deadline(run: PipelineContext, now: string): NewPipelineEvent[] {
  const { definitions, pipeline } = requestOf(run);
  const { timeout_seconds: seconds } = findPipeline(definitions, pipeline);
  return seconds
    ? [{ type: "timer.set", data: { timerId: deadlineTimerOf(run), dueAt: timeAfter(now, seconds), isLimit: true } }]
    : [];
}

import type { ApprovalOutcome } from "../../schemas/events/approval.ts";
import type { NewPipelineEvent, PipelineData } from "../../schemas/events/pipeline.ts";
import type { RunData } from "../../schemas/events/run.ts";
import type { AttemptResult } from "../../schemas/pipeline.ts";
import { timeAfter } from "./attempt-start.ts";
import { type Attempt, type PipelineContext, stateOf, stepOf, timerOf } from "./context.ts";
import { heldToSchema } from "./output-schema.ts";
import { jsonIn } from "./output.ts";

const RETRY_DELAY_SECONDS = 1;

/** Only `completed` is success: a chain that ended at a limit has not done its step. */
export function resultOfRun(ending: RunData<"AgentRunCompleted">): AttemptResult {
  const { status: runStatus, answer, delivered, deliverable, exitCode, failure, total, shell } = ending;
  const facts = {
    runStatus,
    answer,
    output: jsonIn(answer),
    delivered,
    deliverable,
    exitCode,
    spend: shell ? undefined : total,
  };
  if (runStatus === "completed") return { ...facts, status: "completed" };
  const fault = { code: failure?.code ?? runStatus, message: failure?.message ?? `The run ended as ${runStatus}.` };
  return { ...facts, status: "failed", fault };
}

export function resultOfChild({ status, output, fault, total }: PipelineData<"PipelineRunCompleted">): AttemptResult {
  const delivered = status === "completed";
  const answer = output ? JSON.stringify(output) : "";
  return { status: delivered ? "completed" : "failed", answer, output, delivered, fault, spend: total };
}

/** Ends an attempt with what came of it, and sets the time for the next one if the step has a retry left. */
export function endAttempt(
  run: PipelineContext,
  attempt: Attempt,
  came: AttemptResult,
  now: string,
): NewPipelineEvent[] {
  const { attemptId, step: name, index } = attempt;
  const step = stepOf(run, name);
  const result = heldToSchema(step, came.status === "completed" ? came : blame(run, attempt, came));
  const failures = stateOf(run, name).tasks?.[index]?.failures ?? 0;
  // Whoever stopped the step's run by hand does not want it back.
  const wasStopped = result.fault?.code === "cancelled";
  if (result.status !== "failed" || wasStopped || run.stop || failures >= (step.retries ?? 0))
    return [{ type: "pipeline.attempt_ended", data: { attemptId, result } }];
  const retryAt = timeAfter(now, step.retry_delay_seconds ?? RETRY_DELAY_SECONDS);
  return [
    { type: "pipeline.attempt_ended", data: { attemptId, result, retryAt } },
    { type: "timer.set", data: { timerId: timerOf({ attemptId, awaitsRetry: true }), dueAt: retryAt } },
  ];
}

function blame(run: PipelineContext, { interruption, step }: Attempt, result: AttemptResult): AttemptResult {
  if (!interruption) return result;
  if (!interruption.timedOut) return { ...result, status: "cancelled", fault: run.stop?.fault };
  const message = `It took more than ${stepOf(run, step).timeout_seconds} s. Raise the step's timeout_seconds.`;
  return { ...result, status: "failed", fault: { code: "timed_out", message } };
}

/** Nothing while the approval is still open. */
export function settleApproval(run: PipelineContext, attempt: Attempt, now: string): NewPipelineEvent[] {
  const { attemptId: approvalId, answer, interruption } = attempt;
  const settle = (outcome: ApprovalOutcome, message: string): NewPipelineEvent[] => {
    const delivered = outcome === "approved";
    const result: AttemptResult = {
      status: delivered ? "completed" : "failed",
      answer: answer?.comment ?? "",
      output: { approved: delivered, by: answer?.by ?? null },
      delivered,
      fault: delivered ? undefined : { code: outcome, message },
    };
    return [{ type: "ApprovalSettled", data: { approvalId, outcome } }, ...endAttempt(run, attempt, result, now)];
  };
  if (interruption) return settle(interruption.timedOut ? "expired" : "withdrawn", "Nobody answered.");
  return answer ? settle(answer.approved ? "approved" : "denied", `${answer.by} denied it.`) : [];
}

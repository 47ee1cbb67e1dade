import { compiled } from "../../schemas/compiled.ts";
import type { NewRunEvent } from "../../schemas/events/run.ts";
import { type EndStatus, type RunFailure, RunIdentity, RunResult } from "../../schemas/run.ts";
import { endingLiveness } from "../liveness/ending.ts";
import { type OpenCall, requestIn, type RunContext } from "./context.ts";
import { renderDeliverable, shortfall } from "./contract.ts";
import { openPushes } from "./held-pushes.ts";
import type { ReachedLimit } from "./limits.ts";
import { addSpend } from "./spend.ts";

export const OUTCOME_UNKNOWN =
  "[interrupted: the run stopped during this call, and its outcome is unknown. It was not run again; " +
  "check what it did before you repeat it]";

/** Gives every open call a result, and ends the run. */
export function end(run: RunContext, status: EndStatus, cause?: RunFailure): NewRunEvent[] {
  const failure = status === "completed" ? shortfall(run) : cause;
  const delivered = run.deliverable !== undefined || (status === "completed" && !failure);
  const result: RunResult = {
    status,
    delivered,
    failure,
    answer: answerOf(run, failure),
    deliverable: run.deliverable,
    exitCode: run.shellResult?.exitCode,
    liveness: endingLiveness({ status, delivered, failure }),
    restarts: 0,
    workedMs: run.elapsedMs,
    steeringDelivered: [...run.steeringDelivered],
    stoppedAt: run.inbox.stop?.at,
    continuesAs: run.childRunId,
    ...spendOf(run),
  };
  const withdrawals = [...run.openCalls, ...openPushes(run)].flatMap(withdrawApproval);
  return [...withdrawals, ...run.openCalls.map(abandon), completion(run, result)];
}

/** The model's last words never hide a deliverable, or that one is missing. */
function answerOf(run: RunContext, failure: RunFailure | undefined): string {
  const heading = run.deliverable
    ? renderDeliverable(run.deliverable)
    : failure?.code === "deliverable_missing" && failure.message;
  return [heading, run.answer].filter(Boolean).join("\n\n");
}

function spendOf({ spend, subagents }: RunContext): Pick<RunResult, "own" | "total" | "subagents"> {
  const totals = subagents.flatMap(({ result }) => result?.total ?? []);
  return {
    own: spend,
    total: totals.reduce(addSpend, spend),
    subagents: { started: subagents.length, counted: totals.length },
  };
}

function withdrawApproval({ approval }: Pick<OpenCall, "approval">): NewRunEvent[] {
  return approval ? [{ type: "ApprovalSettled", data: { approvalId: approval.approvalId, outcome: "withdrawn" } }] : [];
}

export function endAtLimit(run: RunContext, { status, setting, value }: ReachedLimit): NewRunEvent[] {
  const message = `The run reached ${setting} (${value}). Raise it to give the run more room.`;
  return end(run, status, { family: "budgetExceeded", code: setting, message });
}

/** A restarted run ends with its continuation's status and answer, and with the sum of what both spent. */
export function endWithContinuation(run: RunContext, child: RunResult): NewRunEvent[] {
  const spent = spendOf(run);
  return [
    completion(run, {
      ...RunResult.parse(child),
      answer: child.status === "completed" ? child.answer : child.answer || run.answer,
      ...spent,
      total: addSpend(spent.total, child.total),
      restarts: child.restarts + 1,
      workedMs: run.elapsedMs + (child.workedMs ?? 0),
      steeringDelivered: [...run.steeringDelivered, ...child.steeringDelivered],
    }),
  ];
}

/** The result of a call that will never run, or never run again. */
export function abandon({ call, started }: OpenCall): NewRunEvent {
  const output = started ? OUTCOME_UNKNOWN : "[not run: the run ended first]";
  const data = { callId: call.id, name: call.name, output, isError: true, elapsedMs: 0 };
  return { type: "tool.completed", data: started ? { ...data, lost: true } : data };
}

function completion(run: RunContext, result: RunResult): NewRunEvent {
  const request = requestIn(run);
  return {
    type: "AgentRunCompleted",
    data: {
      model: request.settings.model,
      settlesWork: request.relation === "root",
      ...result,
      ...compiled(RunIdentity).parse(request),
    },
  };
}

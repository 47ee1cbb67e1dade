import type { NewRunEvent } from "../../schemas/events/run.ts";
import { type EndStatus, type RunFailure, RunIdentity, RunResult } from "../../schemas/run.ts";
import { endingLiveness } from "../liveness/ending.ts";
import { type OpenCall, requestIn, type RunContext } from "./context.ts";
import type { ReachedLimit } from "./limits.ts";
import { addSpend } from "./spend.ts";

const NO_ANSWER: RunFailure = {
  family: "silentRun",
  code: "no_answer",
  message: "The model stopped without an answer. Read its steps with stint logs, or ask again.",
};

/** Gives every open call a result, and ends the run. */
export function end(run: RunContext, status: EndStatus, failure?: RunFailure): NewRunEvent[] {
  const delivered = status === "completed" && run.answer.trim() !== "";
  const outcome = { status, delivered, failure: status === "completed" && !delivered ? NO_ANSWER : failure };
  const result: RunResult = {
    ...outcome,
    answer: run.answer,
    liveness: endingLiveness(outcome),
    own: run.spend,
    total: run.spend,
    restarts: 0,
    steeringDelivered: [...run.steeringDelivered],
    stoppedAt: run.inbox.stop?.at,
    continuesAs: run.childRunId,
  };
  return [...run.openCalls.map(abandon), completion(run, result)];
}

export function endAtLimit(run: RunContext, { status, setting, value }: ReachedLimit): NewRunEvent[] {
  const message = `The run reached ${setting} (${value}). Raise it to give the run more room.`;
  return end(run, status, { family: "budgetExceeded", code: setting, message });
}

/** A restarted run ends with its continuation's status and answer, and with the sum of what both spent. */
export function endWithContinuation(run: RunContext, child: RunResult): NewRunEvent[] {
  return [
    completion(run, {
      ...RunResult.parse(child),
      answer: child.status === "completed" ? child.answer : child.answer || run.answer,
      own: run.spend,
      total: addSpend(run.spend, child.total),
      restarts: child.restarts + 1,
      steeringDelivered: [...run.steeringDelivered, ...child.steeringDelivered],
    }),
  ];
}

/** The result of a call that will never run, or never run again. */
export function abandon({ call, started }: OpenCall): NewRunEvent {
  const output = started
    ? "[interrupted: the worker stopped during this call, and its outcome is unknown. It was not run again; " +
      "check what it did before you repeat it]"
    : "[not run: the run ended first]";
  const data = { callId: call.id, name: call.name, output, isError: true, elapsedMs: 0 };
  return { type: "tool.completed", data: started ? { ...data, lost: true } : data };
}

function completion(run: RunContext, result: RunResult): NewRunEvent {
  const request = requestIn(run);
  return {
    type: "AgentRunCompleted",
    data: {
      ...result,
      ...RunIdentity.parse(request),
      model: request.settings.model,
      credentialRef: request.credentialRef,
      settlesWork: request.relation === "root",
    },
  };
}

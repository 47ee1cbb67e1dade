import type { Approval, ApprovalAnswer, ApprovalOutcome } from "../../schemas/events/approval.ts";
import type { NewRunEvent } from "../../schemas/events/run.ts";
import type { DeniedCall } from "../../schemas/run.ts";
import { type OpenCall, requestIn, type RunContext } from "./context.ts";

export const MAX_NOTED_CALL_CHARS = 500;
export const NO_APPROVER = "No approver is connected.";

/** A guardrail's objection to a call. */
export interface Objection {
  reason: string;
  /** The call as a person should read it. */
  detail: string;
}

/** Asks a person about the first open call, or denies it at once where the approval queue is off. */
export function askApproval(run: RunContext, open: OpenCall, objection: Objection, nowMs: number): NewRunEvent[] {
  return requestIn(run).settings.approval_timeout_seconds === 0
    ? [denyCall(open, { ...objection, reason: `${objection.reason} ${NO_APPROVER}` })]
    : requestApproval(run, objection, nowMs);
}

export function requestApproval(run: RunContext, objection: Objection, nowMs: number, pushId?: string): NewRunEvent[] {
  const { runId, agent, settings } = requestIn(run);
  const timeoutMs = settings.approval_timeout_seconds * 1000;
  const approvalId = `${runId}-a${run.approvals + 1}`;
  const expiresAt = new Date(nowMs + timeoutMs).toISOString();
  const title = objection.reason.slice(0, MAX_NOTED_CALL_CHARS).toWellFormed();
  return [
    {
      type: "ApprovalRequested",
      data: { approvalId, title, detail: objection.detail, requestedBy: agent.name, expiresAt, pushId },
    },
    { type: "timer.set", data: { timerId: approvalId, dueAt: expiresAt, isLimit: true } },
  ];
}

/** The run whose request would have this id. */
export function runThatAsked(approvalId: string): string | undefined {
  return /^(.+)-a\d+$/.exec(approvalId)?.[1];
}

export function denyCall({ call }: OpenCall, { reason, detail }: Objection): NewRunEvent {
  const denied: DeniedCall = { tool: call.name, call: detail.slice(0, MAX_NOTED_CALL_CHARS).toWellFormed(), reason };
  const output = `Denied: ${reason} The call was not run. Do not work around this; go on without it, or say what you need.`;
  return {
    type: "tool.completed",
    data: { callId: call.id, name: call.name, output, isError: true, elapsedMs: 0, denied },
  };
}

/** Undefined while the request is still open. It expires by its timer and not by the clock, which also counts sleep. */
export function approvalOutcome(
  { inbox }: RunContext,
  { approvalId }: Approval,
  answer: ApprovalAnswer | undefined,
): ApprovalOutcome | undefined {
  if (answer?.approvalId === approvalId) return answer.approved ? "approved" : "denied";
  return inbox.expired?.includes(approvalId) ? "expired" : undefined;
}

export function settleApproval(
  run: RunContext,
  open: OpenCall,
  approval: Approval,
  outcome: ApprovalOutcome,
): NewRunEvent[] {
  const settled: NewRunEvent = { type: "ApprovalSettled", data: { approvalId: approval.approvalId, outcome } };
  if (outcome === "approved") return [settled];
  const verdict = refusalOf(outcome, run.inbox.answer);
  return [settled, denyCall(open, { reason: `${approval.title} ${verdict}`, detail: approval.detail })];
}

export function refusalOf(outcome: ApprovalOutcome, answer: ApprovalAnswer | undefined): string {
  if (outcome !== "denied" || !answer) return "Nobody approved it in time.";
  return `${answer.by} refused it${answer.comment ? `: ${answer.comment}` : "."}`;
}

import type { Approval, ApprovalAnswer, ApprovalOutcome } from "../../schemas/events/approval.ts";
import type { NewRunEvent, RunData, RunEvent } from "../../schemas/events/run.ts";
import type { DeniedCall } from "../../schemas/run.ts";
import { describePush } from "../code-host/push.ts";
import { advise } from "./advice.ts";
import { approvalOutcome, MAX_NOTED_CALL_CHARS, refusalOf } from "./approval.ts";
import { requestIn, type RunContext } from "./context.ts";

const MAX_SETTLED = 50;
const NONE: readonly HeldPush[] = [];

/**
 * A push that the gateway put to a person. It belongs to no call: a script or a background job may have made it, and
 * the answer may come long after that has ended.
 */
export interface HeldPush {
  pushId: string;
  approval: Approval;
  answer?: ApprovalAnswer;
  outcome?: ApprovalOutcome;
}

/** What an event changes, when it is about a held push. */
export function pushChangesFor(
  { heldPushes = NONE, approvals }: RunContext,
  event: RunEvent,
): Partial<RunContext> | undefined {
  if (event.type === "ApprovalRequested" && event.data.pushId) {
    const kept = heldPushes.filter(({ outcome }, index) => !outcome || index >= heldPushes.length - MAX_SETTLED);
    return { heldPushes: [...kept, { pushId: event.data.pushId, approval: event.data }], approvals: approvals + 1 };
  }
  if (event.type !== "approval.answered" && event.type !== "ApprovalSettled") return undefined;
  const index = heldPushes.findIndex(({ approval }) => approval.approvalId === event.data.approvalId);
  const held = heldPushes[index];
  const change = event.type === "ApprovalSettled" ? { outcome: event.data.outcome } : { answer: event.data };
  return held && { heldPushes: heldPushes.with(index, { ...held, ...change }) };
}

export function openPushes({ heldPushes = NONE }: RunContext): HeldPush[] {
  return heldPushes.filter(({ outcome }) => !outcome);
}

export function lastHeld({ heldPushes }: RunContext, pushId: string): HeldPush | undefined {
  return heldPushes?.findLast((held) => held.pushId === pushId);
}

/** The run's own, and those that earlier runs of its chain passed on. */
export function approvedPushes(run: RunContext): string[] {
  const own = (run.heldPushes ?? []).filter(({ outcome }) => outcome === "approved").map(({ pushId }) => pushId);
  return [...(requestIn(run).approvedPushes ?? []), ...own].slice(-MAX_SETTLED);
}

/** Nothing while the request is open, and once it is settled. */
export function settlePush(run: RunContext, { approval, answer, outcome: settled }: HeldPush): NewRunEvent[] {
  const outcome = settled ? undefined : approvalOutcome(run, approval, answer);
  return outcome ? [{ type: "ApprovalSettled", data: { approvalId: approval.approvalId, outcome } }] : [];
}

/** A shell step has no model that could push again, so it has nothing to wait for. */
export function awaitsPushApproval(run: RunContext): boolean {
  return (
    !requestIn(run).shell && openPushes(run).some(({ approval, answer }) => !approvalOutcome(run, approval, answer))
  );
}

/** Settles the requests that outlasted their push, and tells the model. */
export function reportOnPushes(run: RunContext): NewRunEvent[] {
  return openPushes(run).flatMap((held) => {
    const { approval, answer } = held;
    const outcome = approvalOutcome(run, approval, answer);
    if (!outcome) return [];
    const text =
      outcome === "approved"
        ? "This push is approved now. Make it again in the same way, with the same commits."
        : `This push is denied. ${refusalOf(outcome, answer)} Do not work around this.`;
    return [...settlePush(run, held), advise("push", `${text}\n${approval.detail}`)];
  });
}

export function asDeniedCall({ verdict, reason, ...push }: RunData<"PushDecided">): DeniedCall | undefined {
  const call = describePush(push).slice(0, MAX_NOTED_CALL_CHARS).toWellFormed();
  return verdict === "denied" ? { tool: "git push", call, reason } : undefined;
}

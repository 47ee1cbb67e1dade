import type { ToolCall } from "../../schemas/conversation.ts";
import type { Approval } from "../../schemas/events/approval.ts";
import type { NewRunEvent, RunData } from "../../schemas/events/run.ts";
import { isOutside } from "../adapters/support.ts";
import { isPaused, type OpenCall, requestIn, type RunContext, setupIn } from "./context.ts";
import { OUTCOME_UNKNOWN } from "./ending.ts";

/** Letting go ends an outside agent's program, so the worker stays with it while an answer is likely. */
const MAX_HELD_APPROVAL_MS = 5 * 60_000;

export function runsOutside(run: RunContext): boolean {
  return isOutside(requestIn(run).settings);
}

/** True for a call that an outside agent runs by itself, and false for one of Stint's tools. */
export function isAgentsCall(run: RunContext, { call }: OpenCall): boolean {
  return runsOutside(run) && !setupIn(run).tools.some(({ name }) => name === call.name);
}

export function untoldAfter(run: RunContext, messages: readonly { text: string }[]): readonly string[] {
  return runsOutside(run) ? [...run.untold, ...messages.map(({ text }) => text)] : run.untold;
}

export function staysForApproval(run: RunContext, { expiresAt = "" }: Approval, nowMs: number): boolean {
  const askedAtMs = Date.parse(expiresAt) - requestIn(run).settings.approval_timeout_seconds * 1000;
  return runsOutside(run) && !isPaused(run) && nowMs - askedAtMs < MAX_HELD_APPROVAL_MS;
}

/** The result of a call whose program is gone. An ACP agent need not ask before it acts, so its call may have run. */
export function orphan(run: RunContext, { call, started, isApproved }: OpenCall, elapsedMs: number): NewRunEvent {
  const result = { callId: call.id, name: call.name, isError: true, elapsedMs };
  if (started || (requestIn(run).adapter === "acp" && !isApproved))
    return { type: "tool.completed", data: { ...result, output: OUTCOME_UNKNOWN, lost: true } };
  const output = isApproved
    ? "[not run: it was approved while you were stopped. Make the same call again]"
    : "[not run: you were stopped first]";
  return { type: "tool.completed", data: { ...result, output } };
}

/** An approval that came too late for its call is kept for the next reply. */
export function unusedApproval(run: RunContext, { callId }: RunData<"tool.completed">): ToolCall | undefined {
  const open = run.openCalls.find(({ call }) => call.id === callId);
  return open?.isApproved && !open.started ? open.call : run.approvedCall;
}

export function openCallsOf({ approvedCall }: RunContext, calls: ToolCall[]): OpenCall[] {
  const repeated = approvedCall && calls.find((call) => substanceOf(call) === substanceOf(approvedCall));
  return calls.map((call) => (call === repeated ? { call, isApproved: true } : { call }));
}

/** A model words a call's description anew each time. */
function substanceOf({ name, input }: ToolCall): string {
  return JSON.stringify([name, { ...input, description: undefined }]);
}

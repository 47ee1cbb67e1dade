import type { ModelRequest } from "../../schemas/conversation.ts";
import type { NewRunEvent, Steering } from "../../schemas/events/run.ts";
import type { WaitReason } from "../../schemas/run.ts";
import { planCompaction, planContext } from "../context/plan.ts";
import { requestOf } from "../context/state.ts";
import { loopAdvice } from "../liveness/loop-guard.ts";
import { advise, cutReplyAdvice, turnAdvice, wrapUpAdvice } from "./advice.ts";
import { approvalOutcome, settleApproval } from "./approval.ts";
import { isPaused, type OpenCall, requestIn, type RunContext } from "./context.ts";
import { restart } from "./continuation.ts";
import { finaleAdvice, nudge, stillOwed } from "./contract.ts";
import { type AnsweredTask, answeredTask } from "./delegation.ts";
import { abandon, end, endAtLimit } from "./ending.ts";
import { awaitsPushApproval, reportOnPushes } from "./held-pushes.ts";
import { reachedLimit, timeLimit, turnsLeft } from "./limits.ts";
import { activityOf } from "./machine.ts";
import { isAgentsCall, runsOutside, staysForApproval } from "./outside.ts";
import { nextForShell } from "./shell.ts";
import type { RunState } from "./state.ts";
import { awaitsStoppedSubagents, backoffLeftMs } from "./unowned.ts";

/** A longer back-off gives its worker slot to another run. */
const MAX_HELD_BACKOFF_MS = 5000;
const MAX_CUT_REPLIES = 3;

export type Step =
  | { do: "record"; events: NewRunEvent[] }
  | { do: "prepare" }
  | { do: "checkpoint" }
  | { do: "deliverSteering"; messages: readonly Steering[] }
  | { do: "callModel"; request: ModelRequest; finale: boolean }
  | { do: "summarise"; request: ModelRequest; messageCount: number }
  | { do: "runTool"; open: OpenCall }
  | { do: "finishTask"; task: AnsweredTask }
  /** Lets an outside agent make its next model call. */
  | { do: "awaitReply"; finale: boolean }
  /** Rules on an outside agent's calls as it asks, and takes their results, until this one needs no more of that. */
  | { do: "attendCall"; open: OpenCall }
  | { do: "sleep"; ms: number }
  /** The run has ended, restarted or begun to wait. */
  | { do: "letGo" };

export interface Circumstances {
  nowMs: number;
  /** The worker is shutting down, and starts nothing new. */
  isDraining: boolean;
}

function record(...events: NewRunEvent[]): Step {
  return { do: "record", events };
}

/** What the run's owner does next. The worker keeps no progress of its own, so any worker can ask at any point. */
export function nextStep(state: RunState, { nowMs, isDraining }: Circumstances): Step {
  const activity = activityOf(state.run);
  const run = state.run.context;
  if (!activity) return { do: "letGo" };
  if (run.needsCheckpoint && run.openCalls.length === 0) return { do: "checkpoint" };
  if (awaitsStoppedSubagents(run)) return record(wait(run, "subagent"));
  if (run.inbox.stop) return record(...end(run, "cancelled"));
  if (run.failure) return record(...end(run, "error", run.failure));
  if (activity === "summedUp") return afterFinale(run);
  if (activity === "answered") return afterAnswer(run);
  if (isDraining) return backoffLeftMs(run, nowMs) > 0 ? waitOutBackoff(run, nowMs) : record(wait(run, "worker"));
  if (activity === "preparing") return { do: "prepare" };
  if (activity === "acting") return nextCall(run, nowMs);

  const held = limitOrWait(run, nowMs);
  if (held) return held;
  if (requestIn(run).shell) return record(...nextForShell(run));
  if (activity === "finale") return callModel(state, true);
  return afterPushes(run) ?? atTurnBoundary(state) ?? callModel(state, false);
}

function wait(run: RunContext, reason: WaitReason): NewRunEvent {
  return { type: "run.waiting", data: { item: run.item, reason } };
}

function deliverSteering(run: RunContext): Step {
  return { do: "deliverSteering", messages: run.inbox.steering };
}

/** Steering that this run has no room for is left to a new one. */
function afterAnswer(run: RunContext): Step {
  if (run.cutReplies > 0 && run.cutReplies <= MAX_CUT_REPLIES) return record(cutReplyAdvice);
  if (run.inbox.steering.length > 0 && turnsLeft(run) > 0 && !reachedLimit(run)) return deliverSteering(run);
  const reminder = nudge(run);
  return reminder ? record(reminder) : record(...end(run, "completed"));
}

/** Calls run in order, except that one which waits for its subagent lets the others go ahead. */
function nextCall(run: RunContext, nowMs: number): Step {
  const open = run.openCalls.find(({ subagentId }) => !subagentId);
  if (!open) {
    const task = answeredTask(run);
    return task ? { do: "finishTask", task } : record(wait(run, "subagent"));
  }
  const isAgents = isAgentsCall(run, open);
  // Only a new owner finds a call that is started and has no result.
  if (open.started && !open.started.repeatable && !isAgents) return record(abandon(open));
  if (open.approval) {
    const outcome = approvalOutcome(run, open.approval, run.inbox.answer);
    if (outcome) return record(...settleApproval(run, open, open.approval, outcome));
    return staysForApproval(run, open.approval, nowMs) ? { do: "sleep", ms: Infinity } : record(wait(run, "approval"));
  }
  // The reply is paid for, so its calls run even at a token or cost limit. Time is different.
  const limit = timeLimit(run);
  return limit ? record(...endAtLimit(run, limit)) : { do: isAgents ? "attendCall" : "runTool", open };
}

function afterFinale(run: RunContext): Step {
  const open = run.openCalls.find(({ call }) => call.name === stillOwed(run)?.tool);
  return open ? { do: "runTool", open } : record(...end(run, "turn_limit"));
}

/** Nothing but its timer wakes a run that lets go of its worker during a back-off. */
function waitOutBackoff(run: RunContext, nowMs: number): Step {
  const dueAt = new Date(nowMs + backoffLeftMs(run, nowMs)).toISOString();
  return record({ type: "timer.set", data: { timerId: `backoff-${run.modelCalls}`, dueAt } }, wait(run, "backoff"));
}

function limitOrWait(run: RunContext, nowMs: number): Step | undefined {
  const backoffMs = backoffLeftMs(run, nowMs);
  if (backoffMs > MAX_HELD_BACKOFF_MS) return waitOutBackoff(run, nowMs);
  if (backoffMs > 0) return { do: "sleep", ms: backoffMs };
  const limit = reachedLimit(run);
  if (limit) return record(...endAtLimit(run, limit));
  return isPaused(run) ? record(wait(run, "pause")) : undefined;
}

/** A push that was put to a person holds up the next turn, as a call that needs approval would have. */
function afterPushes(run: RunContext): Step | undefined {
  if (awaitsPushApproval(run)) return record(wait(run, "approval"));
  const report = reportOnPushes(run);
  return report.length > 0 ? record(...report) : undefined;
}

function atTurnBoundary({ run: { context: run }, liveness }: RunState): Step | undefined {
  if (turnsLeft(run) <= 0) return record(requestIn(run).restartsLeft > 0 ? restart(run) : finaleAdvice(run));
  if (run.inbox.steering.length > 0) return deliverSteering(run);
  const loop = loopAdvice(liveness.loopGuard);
  const advice = loop ? advise("loop", loop) : (wrapUpAdvice(run) ?? turnAdvice(run));
  return advice && record(advice);
}

function callModel(state: RunState, finale: boolean): Step {
  const { run, conversation } = state;
  if (runsOutside(run.context)) return { do: "awaitReply", finale };
  const plan = (run.context.inbox.compact && planCompaction(conversation)) ?? planContext(conversation);
  switch (plan.do) {
    case "record":
      return record(plan.event);
    case "summarise":
      return plan;
    case "fail":
      return record(
        ...end(run.context, "error", { family: "unknown", code: "context_overflow", message: plan.message }),
      );
    case "send":
      return { do: "callModel", request: turnRequest(state), finale };
  }
}

/** What the model is sent in this state. Replay asks the same. */
export function turnRequest({ run, conversation }: RunState): ModelRequest {
  const request = requestOf(conversation);
  return activityOf(run) === "finale" ? finaleRequest(run.context, request) : request;
}

/** The definitions stay when tools are off, since providers refuse earlier calls without them. */
function finaleRequest(run: RunContext, request: ModelRequest): ModelRequest {
  const owed = stillOwed(run);
  return owed
    ? { ...request, tools: request.tools.filter(({ name }) => name === owed.tool) }
    : { ...request, toolChoice: "none" };
}

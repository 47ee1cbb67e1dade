import type { ModelRequest, ToolCall } from "../../schemas/conversation.ts";
import type { NewRunEvent } from "../../schemas/events/run.ts";
import type { WaitReason } from "../../schemas/run.ts";
import { planContext } from "../context/plan.ts";
import { requestOf } from "../context/state.ts";
import { loopAdvice } from "../liveness/loop-guard.ts";
import { advise, cutReplyAdvice, finaleAdvice, turnAdvice } from "./advice.ts";
import { isPaused, requestIn, type RunContext } from "./context.ts";
import { restart } from "./continuation.ts";
import { abandon, end, endAtLimit } from "./ending.ts";
import { reachedLimit, timeLimit, turnsLeft } from "./limits.ts";
import { activityOf } from "./machine.ts";
import type { RunState } from "./state.ts";
import { backoffLeftMs } from "./unowned.ts";

/** A longer back-off gives its worker slot to another run. */
const MAX_HELD_BACKOFF_MS = 5000;
const MAX_CUT_REPLIES = 3;

export type Step =
  | { do: "record"; events: NewRunEvent[] }
  | { do: "prepare" }
  | { do: "callModel"; request: ModelRequest; finale: boolean }
  | { do: "summarise"; request: ModelRequest; messageCount: number }
  | { do: "runTool"; call: ToolCall }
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
  if (run.inbox.stop) return record(...end(run, "cancelled"));
  if (run.failure) return record(...end(run, "error", run.failure));
  if (activity === "summedUp") return record(...end(run, "turn_limit"));
  if (activity === "answered") return afterAnswer(run);
  if (isDraining) return record(wait(run, "worker"));
  if (activity === "preparing") return { do: "prepare" };
  if (activity === "acting") return nextCall(run);

  const held = limitOrWait(run, nowMs);
  if (held) return held;
  if (activity === "finale") return callModel(state, true);
  return atTurnBoundary(state) ?? callModel(state, false);
}

function wait(run: RunContext, reason: WaitReason): NewRunEvent {
  return { type: "run.waiting", data: { item: run.item, reason } };
}

function deliverSteering(run: RunContext): Step {
  return record({ type: "steering.delivered", data: { messages: [...run.inbox.steering] } });
}

/** Steering that this run has no room for is left to a new one. */
function afterAnswer(run: RunContext): Step {
  if (run.cutReplies > 0 && run.cutReplies <= MAX_CUT_REPLIES) return record(cutReplyAdvice);
  if (run.inbox.steering.length > 0 && turnsLeft(run) > 0 && !reachedLimit(run)) return deliverSteering(run);
  return record(...end(run, "completed"));
}

function nextCall(run: RunContext): Step {
  const [open] = run.openCalls;
  if (!open) throw new Error("An acting run has an open call.");
  // Only a new owner finds a call that is started and has no result.
  if (open.started && !open.started.repeatable) return record(abandon(open));
  // The reply is paid for, so its calls run even at a token or cost limit. Time is different.
  const limit = timeLimit(run);
  return limit ? record(...endAtLimit(run, limit)) : { do: "runTool", call: open.call };
}

function limitOrWait(run: RunContext, nowMs: number): Step | undefined {
  const backoffMs = backoffLeftMs(run, nowMs);
  if (backoffMs > MAX_HELD_BACKOFF_MS) {
    const timer = { timerId: `backoff-${run.modelCalls}`, dueAt: new Date(nowMs + backoffMs).toISOString() };
    return record({ type: "timer.set", data: timer }, wait(run, "backoff"));
  }
  if (backoffMs > 0) return { do: "sleep", ms: backoffMs };
  const limit = reachedLimit(run);
  if (limit) return record(...endAtLimit(run, limit));
  return isPaused(run) ? record(wait(run, "pause")) : undefined;
}

function atTurnBoundary({ run: { context: run }, liveness }: RunState): Step | undefined {
  if (turnsLeft(run) <= 0) return record(requestIn(run).restartsLeft > 0 ? restart(run) : finaleAdvice);
  if (run.inbox.steering.length > 0) return deliverSteering(run);
  const loop = loopAdvice(liveness.loopGuard);
  const advice = loop ? advise("loop", loop) : turnAdvice(run);
  return advice && record(advice);
}

function callModel({ run, conversation }: RunState, finale: boolean): Step {
  const plan = planContext(conversation);
  switch (plan.do) {
    case "record":
      return record(plan.event);
    case "summarise":
      return plan;
    case "fail":
      return record(
        ...end(run.context, "error", { family: "unknown", code: "context_overflow", message: plan.message }),
      );
    case "send": {
      const request = requestOf(conversation);
      return { do: "callModel", request: finale ? { ...request, toolChoice: "none" } : request, finale };
    }
  }
}

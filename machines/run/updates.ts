import type { RunCommand, RunData, RunEvent } from "../../schemas/events/run.ts";
import type { RunFailure } from "../../schemas/run.ts";
import { hasCheckpoints, mayHaveWritten } from "./checkpoints.ts";
import type { Inbox, OpenCall, RunContext } from "./context.ts";
import { pushChangesFor } from "./held-pushes.ts";
import { openCallsOf, untoldAfter, unusedApproval } from "./outside.ts";
import { extendTail } from "./prior-tail.ts";
import { addReply, addSpend, noSpend } from "./spend.ts";

const MAX_TAKE_OVERS_WITHOUT_PROGRESS = 3;

/** What an event changes in a run's context, once the machine has accepted it. */
export function changesFor(run: RunContext, event: RunEvent): Partial<RunContext> {
  const ofPush = pushChangesFor(run, event);
  if (ofPush) return ofPush;
  switch (event.type) {
    case "run.requested":
      return {
        request: event.data,
        item: event.data.item,
        runnableSince: event.at,
        spend: noSpend(event.data.priced),
        pinned: event.data.handover?.pinned,
        deliverable: event.data.handover?.deliverable,
        failure: event.data.refusal,
        endpointHasAnswered: event.data.restartAttempt > 0,
      };
    case "run.woken": {
      const waitedMs = Math.max(0, Date.parse(event.at) - Date.parse(run.waitingSince ?? event.at));
      return {
        item: event.data.item,
        runnableSince: event.at,
        waitingSince: undefined,
        elapsedMs: run.elapsedMs + Math.min(waitedMs, longestAwaitedMs(run)),
      };
    }
    case "run.claimed":
      return afterClaim(run, event.data);
    case "run.waiting":
      return {
        takeOversWithoutProgress: 0,
        owner: run.owner && { ...run.owner, released: true },
        waitingSince: event.data.reason === "subagent" ? event.at : undefined,
      };
    case "run.started":
      return { setup: event.data, needsCheckpoint: hasCheckpoints(run) };
    case "files.checkpointed":
      return { needsCheckpoint: false };
    case "context.forked":
      return { pinned: event.data.pinned };
    case "run.steered":
    case "run.pause_requested":
    case "run.resume_requested":
    case "run.compact_requested":
    case "approval.answered":
    case "run.stop_requested":
      return { inbox: receive(run.inbox, event, event.at) };
    case "steering.delivered": {
      const ids = event.data.messages.map(({ commandId }) => commandId);
      const steering = run.inbox.steering.filter(({ commandId }) => !ids.includes(commandId));
      return {
        inbox: { ...run.inbox, steering },
        steeringDelivered: [...run.steeringDelivered, ...ids],
        untold: untoldAfter(run, event.data.messages),
      };
    }
    case "advice.given": {
      const advised = run.advised.includes(event.data.kind) ? run.advised : [...run.advised, event.data.kind];
      // The answer about a push is its real result, which a continuation needs too.
      const { kind, text } = event.data;
      const tail = kind === "push" ? extendTail(run.tail, { tool: "git push", output: text }) : run.tail;
      return { advised, tail, untold: untoldAfter(run, [event.data]) };
    }
    case "model.replied":
      return afterReply(run, event.data);
    case "model.failed":
      return afterModelFailure(run, event.data);
    case "tool.started":
      return withCall(run, event.data.callId, { started: { repeatable: event.data.repeatable } });
    case "subagent.requested": {
      const { callId, childRunId, detached } = event.data;
      return {
        ...(detached ? {} : withCall(run, callId, { subagentId: childRunId })),
        subagents: [...run.subagents, event.data],
      };
    }
    case "subagent.finished": {
      const result = event.data;
      const subagents = run.subagents.map((each) =>
        each.childRunId === result.commandId ? { ...each, result } : each,
      );
      return { subagents, inbox: receive(run.inbox, event, event.at) };
    }
    case "ApprovalRequested": {
      const next = run.openCalls.find(({ subagentId }) => !subagentId);
      const inbox = { ...run.inbox, answer: undefined };
      return { ...withCall(run, next?.call.id, { approval: event.data }), inbox, approvals: run.approvals + 1 };
    }
    case "timer.fired":
      return { inbox: { ...run.inbox, expired: [...(run.inbox.expired ?? []), event.data.timerId] } };
    case "ApprovalSettled": {
      const asking = run.openCalls.find(({ approval }) => approval?.approvalId === event.data.approvalId);
      return withCall(run, asking?.call.id, {
        approval: undefined,
        isApproved: event.data.outcome === "approved" || undefined,
      });
    }
    case "deliverable.submitted":
      return { deliverable: event.data.deliverable };
    case "tool.completed":
      return afterResult(run, event.data);
    case "context.summarised":
      return {
        spend: addSpend(run.spend, event.data),
        elapsedMs: run.elapsedMs + event.data.elapsedMs,
        outage: undefined,
        inbox: { ...run.inbox, compact: undefined },
      };
    case "adapter.started":
      return { sessionId: event.data.sessionId };
    case "adapter.out_of_turns":
      return { isOutOfTurns: true };
    case "model.spent":
      return { spend: addSpend(run.spend, event.data), elapsedMs: run.elapsedMs + event.data.elapsedMs };
    case "context.pinned":
      return { pinned: event.data.summary };
    case "silence.noticed":
      return event.data.stage === "expired" ? { failure: silentFor(event.data.silentMs) } : {};
    case "run.restarted":
      return { childRunId: event.data.childRunId };
    case "AgentRunCompleted":
      return { result: event.data };
    default:
      return {};
  }
}

/** The clock on the wall also runs while subagents are paused or the machine sleeps, and their working time does not. */
function longestAwaitedMs({ subagents, openCalls }: RunContext): number {
  const awaited = subagents.filter(({ childRunId }) => openCalls.some(({ subagentId }) => subagentId === childRunId));
  return Math.max(0, ...awaited.map(({ result }) => result?.workedMs ?? Infinity));
}

function withCall(run: RunContext, callId: string | undefined, changes: Partial<OpenCall>): Partial<RunContext> {
  return { openCalls: run.openCalls.map((open) => (open.call.id === callId ? { ...open, ...changes } : open)) };
}

function afterClaim(run: RunContext, owner: RunData<"run.claimed">): Partial<RunContext> {
  if (!run.owner || run.owner.released) return { owner };
  const takeOversWithoutProgress = run.takeOversWithoutProgress + 1;
  if (takeOversWithoutProgress < MAX_TAKE_OVERS_WITHOUT_PROGRESS) return { owner, takeOversWithoutProgress };
  const message =
    `The run's worker was lost ${takeOversWithoutProgress} times in a row with no progress. ` +
    "Look in the workers' logs for a crash or a lack of memory.";
  return { owner, takeOversWithoutProgress, failure: { family: "processLost", code: "process_lost", message } };
}

function receive(inbox: Inbox, command: RunCommand, at: string): Inbox {
  const received = { ...inbox, commandIds: [...inbox.commandIds, command.data.commandId] };
  switch (command.type) {
    case "run.steered":
      return { ...received, steering: [...inbox.steering, command.data] };
    case "run.stop_requested":
      // A stop of the whole chain cannot be narrowed again.
      return inbox.stop?.only === false ? received : { ...received, stop: { ...command.data, at } };
    case "run.pause_requested":
    case "run.resume_requested":
      return { ...received, pauses: [...inbox.pauses, { type: command.type, data: command.data }] };
    case "run.compact_requested":
      return { ...received, compact: command.data };
    case "approval.answered":
      return { ...received, answer: command.data };
    case "subagent.finished":
      return received;
  }
}

function afterReply(run: RunContext, reply: RunData<"model.replied">): Partial<RunContext> {
  const openCalls = openCallsOf(
    run,
    reply.parts.filter((part) => part.type === "toolCall"),
  );
  const text = reply.parts.reduce((sum, part) => (part.type === "text" ? sum + part.text : sum), "");
  const isLast = openCalls.length === 0 && !reply.finale;
  return {
    openCalls,
    approvedCall: undefined,
    untold: reply.heard ? run.untold.slice(reply.heard) : run.untold,
    // A reply that goes on from a cut one completes it, and one with only calls leaves the last words standing.
    answer: run.cutReplies > 0 ? run.answer + text : isLast ? text : text || run.answer,
    cutReplies: reply.truncated && isLast ? run.cutReplies + 1 : 0,
    tail: extendTail(run.tail, { reply: reply.parts }),
    spend: addReply(run.spend, reply),
    elapsedMs: run.elapsedMs + reply.elapsedMs,
    modelCalls: run.modelCalls + 1,
    endpointHasAnswered: true,
    outage: undefined,
    takeOversWithoutProgress: 0,
  };
}

function afterModelFailure(run: RunContext, failed: RunData<"model.failed">): Partial<RunContext> {
  const { kind, code, message, retryAt, elapsedMs, spent } = failed;
  const counted = {
    spend: spent ? addSpend(run.spend, spent) : run.spend,
    elapsedMs: run.elapsedMs + elapsedMs,
    modelCalls: run.modelCalls + 1,
    endpointHasAnswered: run.endpointHasAnswered || kind === "transient" || kind === "overflow",
  };
  if (kind === "overflow" || kind === "interrupted") return counted;
  if (!retryAt)
    return { ...counted, failure: { family: kind === "fatal" ? "unknown" : "transientUpstream", code, message } };
  const { attempts, lastedMs } = run.outage ?? { attempts: 0, lastedMs: 0 };
  return {
    ...counted,
    takeOversWithoutProgress: 0,
    outage: { attempts: attempts + 1, lastedMs: lastedMs + elapsedMs, retryAt },
  };
}

function afterResult(run: RunContext, result: RunData<"tool.completed">): Partial<RunContext> {
  return {
    openCalls: run.openCalls.filter(({ call }) => call.id !== result.callId),
    needsCheckpoint: run.needsCheckpoint || (hasCheckpoints(run) && mayHaveWritten(run, result.callId)),
    approvedCall: unusedApproval(run, result),
    tail: extendTail(run.tail, { tool: result.name, output: result.output }),
    shellResult: run.request?.shell ? result : undefined,
    elapsedMs: run.elapsedMs + result.elapsedMs,
    takeOversWithoutProgress: result.lost ? run.takeOversWithoutProgress : 0,
  };
}

function silentFor(silentMs: number): RunFailure {
  const message = `The run was silent for ${Math.round(silentMs / 60_000)} min. Raise silence_minutes if that is normal for it.`;
  return { family: "silentRun", code: "silent", message };
}

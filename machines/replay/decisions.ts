import type { RunData } from "../../schemas/events/run.ts";
import type { Decision } from "../../schemas/replay.ts";
import { budgetBand } from "../context/limits.ts";
import { requestIn } from "../run/context.ts";
import type { RunState } from "../run/state.ts";
import { excerpt } from "../text/cut.ts";
import type { Move } from "./walk.ts";

const MAX_REASON_CHARS = 400;

const WAITS = {
  pause: "paused",
  backoff: "until the next try of the model",
  subagent: "for subagents",
  approval: "for approval",
  worker: "for another worker, as this one shut down",
};

function decision(kind: Decision["kind"], reason: string): Decision {
  return { kind, reason: excerpt(reason, MAX_REASON_CHARS) };
}

/** What an event says that Stint or a person decided, and why. Ordinary steps say nothing. */
export function decisionIn({ event, before: { state } }: Move): Decision | undefined {
  const run = state.run.context;
  switch (event.type) {
    case "context.forked": {
      const { forkOf } = requestIn(run);
      return decision("forked", `from ${forkOf?.runId} after turn ${forkOf?.turn}`);
    }
    case "context.pruned":
      return decision("pruned", `${describePruning(event.data)}, because ${whyShrunk(state)}`);
    case "context.summarised": {
      const why = run.inbox.compact ? "someone asked for /compact" : whyShrunk(state);
      const by = event.data.summary.trim() ? "a summary" : "excerpts";
      return decision("summarised", `${event.data.messageCount} messages were replaced by ${by}, because ${why}`);
    }
    case "steering.delivered":
      return decision("steered", event.data.messages.map(({ text }) => text).join(" | "));
    case "advice.given":
      return decision(event.data.kind === "loop" ? "steered" : "advised", event.data.text);
    case "model.failed":
      return decision("failed", `${event.data.message} (${event.data.code}${event.data.retryAt ? ", retried" : ""})`);
    case "tool.completed": {
      const { denied, lost, sandboxViolation, name } = event.data;
      if (denied) return decision("denied", `${denied.reason} (${denied.call})`);
      if (lost) return decision("recovered", `the outcome of a ${name} call is unknown, and it was not run again`);
      return sandboxViolation ? decision("denied", sandboxViolation) : undefined;
    }
    case "PushDecided":
      return event.data.verdict === "denied" ? decision("denied", event.data.reason) : undefined;
    case "ApprovalRequested":
      return decision("approval", `asked: ${event.data.title}`);
    case "ApprovalSettled":
      return decision("approval", event.data.outcome);
    case "subagent.requested": {
      const { childRunId, agent, task } = event.data;
      return { ...decision("delegated", `to ${childRunId} (${agent.name}): ${task}`), subagentId: childRunId };
    }
    case "run.waiting":
      return decision("waited", WAITS[event.data.reason]);
    case "run.claimed":
      return run.owner && !run.owner.released
        ? decision("recovered", `the worker was lost, and process ${event.data.pid} on ${event.data.host} went on`)
        : undefined;
    case "silence.noticed":
      return event.data.stage === "over"
        ? undefined
        : decision("stalled", `silent for ${Math.round(event.data.silentMs / 1000)} s`);
    case "files.checkpointed":
      return event.data.problem ? decision("uncheckpointed", event.data.problem) : undefined;
    case "run.restarted": {
      const { childRunId, restartsLeft } = event.data;
      const { max_turns } = requestIn(run).settings;
      return decision("restarted", `as ${childRunId}, at max_turns (${max_turns}); restarts left: ${restartsLeft}`);
    }
    case "AgentRunCompleted":
      return decision("ended", [event.data.status, event.data.failure?.message].filter(Boolean).join(": "));
    default:
      return undefined;
  }
}

function describePruning({ callIds, maxChars, maxTaskChars, ...tokens }: RunData<"context.pruned">): string {
  const changes = [
    callIds.length > 0 && `results stubbed: ${callIds.length}`,
    maxChars !== undefined && `texts cut to ${maxChars} characters`,
    maxTaskChars !== undefined && `task cut to ${maxTaskChars} characters`,
  ];
  return `${tokens.beforeTokens} to ${tokens.afterTokens} tokens (${changes.filter(Boolean).join(", ")})`;
}

function whyShrunk({ conversation }: RunState): string {
  if (conversation.window.refused) return "the model refused the request as too long";
  return `the context was over its budget of ${Math.round(budgetBand(conversation).limit)} tokens`;
}

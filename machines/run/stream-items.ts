import type { StreamItem } from "../../schemas/api/stream.ts";
import type { ReplyPart } from "../../schemas/conversation.ts";
import type { RunEvent } from "../../schemas/events/run.ts";
import type { Spend } from "../../schemas/usage.ts";
import { addReply, addSpend, noSpend } from "./spend.ts";

/** The chain's totals after an event. */
export function spendAfter(spend: Spend | undefined, event: RunEvent): Spend | undefined {
  if (!spend) return event.type === "run.requested" ? noSpend(event.data.priced) : undefined;
  if (event.type === "model.replied") return addReply(spend, event.data);
  if (event.type === "model.failed" && event.data.spent) return addSpend(spend, event.data.spent);
  if (event.type === "subagent.finished") return addSpend(spend, event.data.total);
  return event.type === "context.summarised" || event.type === "model.spent" ? addSpend(spend, event.data) : spend;
}

/** The finished segments that a viewer gets for one event. `spend` is the chain's, with this event in it. */
export function streamItemsOf(runId: string, event: RunEvent, spend: Spend | undefined): StreamItem[] {
  const debug = (message: string): StreamItem => ({ runId, type: "debug", event: event.type, message });
  const usage: StreamItem[] = spend ? [{ runId, type: "usage", ...spend }] : [];
  switch (event.type) {
    case "run.requested": {
      const { name } = event.data.agent;
      const message = `Held, since ${name} is paused. See why with stint agent ls, and go on with: stint agent resume ${name}`;
      return event.data.held ? [debug(message)] : [];
    }
    case "run.claimed":
      return event.data.epoch > 1 ? [debug(`A worker on ${event.data.host} goes on with the run.`)] : [];
    case "run.started":
      return event.data.notices.map(debug);
    case "run.waiting":
      return [debug(WAITS[event.data.reason])];
    case "run.restarted":
      return [
        debug(`Turn limit reached. Continuing as ${event.data.childRunId}; restarts left: ${event.data.restartsLeft}.`),
      ];
    case "steering.delivered":
      return event.data.messages.map(({ text }) => debug(`Steering: ${text}`));
    case "advice.given":
      return [debug(event.data.text)];
    case "model.replied":
      return [...event.data.parts.flatMap((part) => itemsOfPart(runId, part)), ...usage];
    case "model.failed": {
      const { kind, code, message, retryAt, spent } = event.data;
      const error: StreamItem[] = kind === "interrupted" ? [] : [{ runId, type: "error", code, message, retryAt }];
      return spent ? [...error, ...usage] : error;
    }
    case "tool.completed": {
      const { callId, name, output, isError, attachments, sandboxViolation: message } = event.data;
      const violation: StreamItem[] = message ? [{ runId, type: "sandboxViolation", callId, message }] : [];
      return [{ runId, type: "toolResult", callId, name, output, isError, attachments, partial: false }, ...violation];
    }
    case "subagent.requested":
      return [debug(`Started subagent ${event.data.childRunId} (${event.data.agent.name}).`)];
    case "ApprovalRequested": {
      const { approvalId, title, detail } = event.data;
      const message = `${title} Answer with: stint approve ${approvalId}, or stint deny ${approvalId}`;
      return [{ runId, type: "debug", event: event.type, message, approval: { approvalId, detail } }];
    }
    case "ApprovalSettled":
      return [debug(`Request ${event.data.approvalId}: ${event.data.outcome}.`)];
    case "context.pruned":
      return [debug(`Context pruned from ${event.data.beforeTokens} to ${event.data.afterTokens} tokens.`)];
    case "context.summarised":
      return [debug("Older turns were summarised."), ...usage];
    case "model.spent":
      return usage;
    case "silence.noticed":
      return event.data.stage === "stalled" ? [debug(`Silent for ${Math.round(event.data.silentMs / 1000)} s.`)] : [];
    default:
      return [];
  }
}

const WAITS = {
  pause: "Paused. Go on with stint resume.",
  backoff: "Waiting to call the model again.",
  subagent: "Waiting for subagents.",
  approval: "Waiting for approval.",
  worker: "The worker is shutting down. The next one goes on with the run.",
};

function itemsOfPart(runId: string, part: ReplyPart): StreamItem[] {
  if (part.type === "toolCall")
    return [{ runId, type: "toolCall", callId: part.id, name: part.name, input: part.input }];
  return part.text ? [{ runId, type: part.type, text: part.text, partial: false }] : [];
}

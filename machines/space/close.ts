import type { RunData } from "../../schemas/events/run.ts";
import type { NewSpaceEvent } from "../../schemas/events/space.ts";
import { deriveId } from "../derive-id.ts";
import { afterClosing, isFinished, type Space, type Work } from "./space.ts";

type Ending = RunData<"AgentRunCompleted">;

/** Leaves a chain's one closing message, and starts a new run for the messages that came too late for it. */
export function closeChain(space: Space, ending: Ending): NewSpaceEvent[] {
  const { runId, rootRunId, spaceId, agent, status, continuesAs } = ending;
  const work = space.work[agent.id];
  if (work?.order.runId !== rootRunId || work.closed.includes(runId)) return [];

  const closing = { agentId: agent.id, runId, continuesAs, settled: settledMessages(work, ending) };
  const events: NewSpaceEvent[] = [
    {
      type: "MessageReceived",
      data: {
        messageId: deriveId("msg", runId, "closing"),
        spaceId,
        author: { kind: "agent", name: agent.name },
        text: closingText(ending),
        closes: { runId, status },
      },
    },
    { type: "work.closed", data: closing },
  ];
  const left = afterClosing(work, closing);
  return isFinished(left) ? [...events, ...takeUpLateMessages(left)] : events;
}

/** A stop also withdraws what was said before it. */
function settledMessages({ steering }: Work, { steeringDelivered, stoppedAt }: Ending): string[] {
  return steering
    .filter(({ messageId, postedAt }) => steeringDelivered.includes(messageId) || (stoppedAt && postedAt <= stoppedAt))
    .map(({ messageId }) => messageId);
}

function takeUpLateMessages({ order, steering: late }: Work): NewSpaceEvent[] {
  if (!late[0]) return [];
  const { messageId } = late[0];
  const task = late.map(({ text }) => text).join("\n\n");
  const runId = deriveId("run", order.runId, messageId);
  return [{ type: "work.opened", data: { ...order, runId, task, wake: { reason: "userMessage", messageId } } }];
}

function closingText({ status, answer, failure }: Ending): string {
  if (status === "completed") return answer || "The run ended without an answer.";
  const reason = failure?.message ?? `The run ended as ${status}.`;
  return answer ? `${answer}\n\n${reason}` : reason;
}

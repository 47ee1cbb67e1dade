import { StintError } from "../../schemas/errors.ts";
import type { NewSpaceEvent, SpaceMessage, WorkOrder } from "../../schemas/events/space.ts";
import type { Place } from "../../schemas/run.ts";
import type { Space } from "./space.ts";

export interface Post {
  message: SpaceMessage;
  at: string;
  workspace: string;
  /** Given when this message is to make the space. */
  place?: Place;
  /** The run to start if the agent is idle. A busy agent gets the message as steering instead. */
  to: Pick<WorkOrder, "runId" | "agent" | "terms">;
}

/** Stores a message and decides, in the same commit, which run it reaches. */
export function postMessage(space: Space, { message, at, workspace, place, to }: Post): NewSpaceEvent[] {
  const { messageId, text } = message;
  const work = space.work[to.agent.id];
  const isRepeat =
    work?.order.runId === to.runId ||
    space.lastRunIds[to.agent.id] === to.runId ||
    work?.steering.some((queued) => queued.messageId === messageId);
  if (isRepeat) return [];

  const events: NewSpaceEvent[] = !space.place && place ? [{ type: "space.created", data: { workspace, place } }] : [];
  if (events.length === 0 && space.workspace !== workspace) {
    const reason = `There is no space ${message.spaceId} in the workspace ${workspace}. Find its id with stint ls.`;
    throw new StintError("notFound", "space_not_found", reason);
  }
  events.push(
    { type: "MessageReceived", data: message },
    work
      ? { type: "work.steered", data: { agentId: to.agent.id, messageId, text, postedAt: at } }
      : { type: "work.opened", data: { ...to, task: text, wake: { reason: "userMessage", messageId } } },
  );
  return events;
}

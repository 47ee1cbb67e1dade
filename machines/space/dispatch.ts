import { StintError } from "../../schemas/errors.ts";
import type { Author, NewSpaceEvent, WorkOrder } from "../../schemas/events/space.ts";
import type { Ask } from "../../schemas/events/work.ts";
import { deriveId } from "../derive-id.ts";
import { inTurn } from "./space.ts";
import { openOrders, type Space } from "./state.ts";

/** Ends a conversation in which agents only call on each other. */
const MAX_HOPS = 10;

export type ExistingSpace = Space & Required<Pick<Space, "workspace" | "place">>;

export function existing(space: Space, spaceId: string, workspace = space.workspace): ExistingSpace {
  const { place } = space;
  if (place && workspace && space.workspace === workspace) return { ...space, workspace, place };
  const where = workspace ? ` in the workspace ${workspace}` : "";
  throw new StintError(
    "notFound",
    "space_not_found",
    `There is no space ${spaceId}${where}. List them with stint space ls.`,
  );
}

export function checkUsable(space: Space, spaceId: string, workspace?: string): void {
  if (existing(space, spaceId, workspace).isDeleted)
    throw new StintError("conflict", "space_deleted", `The space ${spaceId} was deleted. Start in a new one.`);
}

export function isOrdered(space: Space, runId: string): boolean {
  return (
    space.settledRunIds.includes(runId) ||
    space.taken.some(({ steeringId }) => steeringId === runId) ||
    openOrders(space).some((order) => order.runId === runId)
  );
}

export function isAsked(space: Space, runId: string): boolean {
  return space.asks.some((ask) => ask.runId === runId) || isOrdered(space, runId);
}

/** An agent has one top-level run at work in a space. What comes meanwhile steers that run, or waits for it. */
export function dispatch(
  space: Space,
  order: WorkOrder,
  { steers, at }: { steers: boolean; at: string },
): NewSpaceEvent[] {
  if (isOrdered(space, order.runId)) return [];
  const work = space.work[order.agent.id];
  // A run cannot change its mode, so a message in another one gets a run of its own.
  if (work && steers && work.order.mode === order.mode)
    return [{ type: "work.steered", data: { ...order, postedAt: at } }];
  return [{ type: work || space.heldBy ? "work.queued" : "work.opened", data: order }];
}

/** Opens the oldest waiting order of each agent that is idle. */
export function openWaiting(space: Space): NewSpaceEvent[] {
  if (space.heldBy) return [];
  const busy = new Set(Object.keys(space.work));
  return space.waiting.flatMap((order): NewSpaceEvent[] => {
    if (busy.has(order.agent.id)) return [];
    busy.add(order.agent.id);
    return [{ type: "work.opened", data: order }];
  });
}

export function notice(spaceId: string, cause: string, text: string): NewSpaceEvent {
  const author: Author = { kind: "system", name: "stint" };
  return { type: "MessageReceived", data: { messageId: deriveId("msg", cause, "notice"), spaceId, author, text } };
}

/** Calls on agents. It must share its commit with a message, which is what brings the dispatcher to the space. */
export function callOn(space: Space, spaceId: string, asks: Ask[]): NewSpaceEvent[] {
  const decide =
    (ask: Ask) =>
    (now: Space): NewSpaceEvent[] => {
      if (isAsked(now, ask.runId)) return [];
      if (!ask.byAgent || now.hops < MAX_HOPS) return [{ type: "work.asked", data: ask }];
      const reason = `Agents have called on each other ${MAX_HOPS} times in a row, so ${ask.agent} was not woken. A person's message starts the count again.`;
      return [{ type: "work.dropped", data: { runId: ask.runId, reason } }, notice(spaceId, ask.runId, reason)];
    };
  return inTurn(space, ...asks.map(decide));
}

import { StintError } from "../../schemas/errors.ts";
import type { NewSpaceEvent } from "../../schemas/events/space.ts";
import { openOrders, type Space } from "./state.ts";

/** Force never takes a root away from under a run. */
export function checkIdle(space: Space, spaceId: string): void {
  const [busy] = [...openOrders(space), ...space.asks];
  if (!busy) return;
  const message = `The space ${spaceId} has work under way. Wait for it, or end it with: stint stop ${busy.runId}`;
  throw new StintError("conflict", "space_busy", message);
}

/** `checked` is the space as it was when its files were found to hold no unsaved work. */
export function deleteSpace(space: Space, spaceId: string, checked: Space): NewSpaceEvent[] {
  if (space.isDeleted) return [];
  checkIdle(space, spaceId);
  if (space.messageCount === checked.messageCount) return [{ type: "space.deleted", data: {} }];
  throw new StintError("conflict", "space_busy", `The space ${spaceId} has just been used. Look at it, and try again.`);
}

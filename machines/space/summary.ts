import type { SpaceSummary } from "../../schemas/api/spaces.ts";
import type { SpaceEvent } from "../../schemas/events/space.ts";
import { firstChars } from "../text/cut.ts";
import { withOptions } from "./space.ts";

const OPENING_CHARS = 200;

/** Folds what a list shows of a space. */
export function summaryAfter(
  spaceId: string,
  before: SpaceSummary | undefined,
  event: SpaceEvent,
): SpaceSummary | undefined {
  const { type, data, at } = event;
  if (type === "space.created") {
    const { workspace, place: _, ...options } = data;
    const empty: SpaceSummary = {
      spaceId,
      workspace,
      mode: "chat",
      isDeleted: false,
      messageCount: 0,
      createdAt: at,
      updatedAt: at,
    };
    return withOptions(empty, options);
  }
  if (!before) return undefined;
  const summary = { ...before, updatedAt: at };
  switch (type) {
    case "space.changed":
      return withOptions(summary, data);
    case "space.taken_over":
      return { ...summary, heldBy: data.by };
    case "space.handed_back":
      return { ...summary, heldBy: undefined };
    case "space.deleted":
      return { ...summary, isDeleted: true };
    case "MessageReceived": {
      const opening = summary.opening ?? firstChars(data.text, OPENING_CHARS);
      return { ...summary, opening, messageCount: summary.messageCount + 1 };
    }
    default:
      return before;
  }
}

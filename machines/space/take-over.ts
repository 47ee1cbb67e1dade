import { StintError } from "../../schemas/errors.ts";
import type { Holder, NewSpaceEvent } from "../../schemas/events/space.ts";
import type { FileChange } from "../../schemas/worktree.ts";
import { deriveId } from "../derive-id.ts";
import { checkUsable, openWaiting } from "./dispatch.ts";
import { inTurn } from "./space.ts";
import { allWork, type Space } from "./state.ts";

const LISTED_FILES = 100;

interface Act {
  spaceId: string;
  by: string;
  commandId: string;
}

export interface HandBack extends Act {
  note?: string;
  /** Undefined when that could not be found out. */
  changes: FileChange[] | undefined;
  at: string;
}

/** Asking again changes nothing, and so keeps the first checkpoint. */
export function takeOver(space: Space, { spaceId, ...data }: Act & Holder): NewSpaceEvent[] {
  checkUsable(space, spaceId);
  if (!space.heldBy) return [{ type: "space.taken_over", data }];
  if (space.heldBy.by === data.by) return [];
  const message = `${space.heldBy.by} holds the space ${spaceId}. End that first with: stint space hand-back ${spaceId}`;
  throw new StintError("conflict", "space_held", message);
}

export function describeHandBack({ by, note, changes }: HandBack): string {
  const lines = (changes ?? []).slice(0, LISTED_FILES).map(({ status, path }) => `- ${status}: ${path}`);
  if (changes && changes.length > LISTED_FILES) lines.push(`- and ${changes.length - LISTED_FILES} more`);
  const files =
    lines.length > 0
      ? "These files changed meanwhile, so read them again before you edit them:"
      : changes
        ? "No file changed."
        : "Files may have changed, so read them again before you edit them.";
  return [`${by} took this space over, and has handed it back. ${files}`, ...lines, note && `${by} says: ${note}`]
    .filter(Boolean)
    .join("\n");
}

/** Agents with work are steered. An idle one finds the message in the conversation when it next wakes. */
export function handBack(space: Space, act: HandBack): NewSpaceEvent[] {
  const { spaceId, by, commandId, note, changes, at } = act;
  checkUsable(space, spaceId);
  if (!space.heldBy)
    throw new StintError(
      "conflict",
      "space_not_held",
      `Nobody holds the space ${spaceId}, so there is nothing to hand back.`,
    );
  const messageId = deriveId("msg", commandId);
  const text = describeHandBack(act);
  const hasNews = Boolean(note) || changes?.length !== 0;
  const steer = (now: Space): NewSpaceEvent[] =>
    allWork(now).map(({ order: { agent, mode, terms } }) => {
      const runId = deriveId("run", messageId, agent.name);
      const wake = { reason: "userMessage", messageId } as const;
      const order = { runId, agent, mode, terms, wake, task: text, askedBy: by, automatic: false };
      return { type: "work.steered", data: { ...order, postedAt: at } };
    });
  return inTurn(
    space,
    () => [
      { type: "space.handed_back", data: { by, commandId } },
      { type: "MessageReceived", data: { messageId, spaceId, author: { kind: "person", name: by }, text } },
    ],
    openWaiting,
    (now) => (hasNews ? steer(now) : []),
  );
}

import { cutToTokens } from "./fit.ts";
import { roomForTurns } from "./limits.ts";
import { type Conversation, userEntry } from "./state.ts";

const MAX_SUMMARY_TOKENS = 4000;
const MIN_SUMMARY_TOKENS = 64;
/** A pinned summary of this size is kept whole however little room there is. */
const MIN_PINNED_TOKENS = 256;

/** The most that a summary may take. */
export function summaryTokens(conversation: Conversation): number {
  const budget = conversation.frame.settings.context_budget || Infinity;
  const share = Math.min(roomForTurns(conversation), budget) / 6;
  return Math.floor(Math.max(MIN_SUMMARY_TOKENS, Math.min(MAX_SUMMARY_TOKENS, share)));
}

export function pinnedBlock(pinned: string, tokens: number): string {
  return `<pinned_summary>\n${cutToTokens(pinned, Math.max(MIN_PINNED_TOKENS, tokens))}\n</pinned_summary>`;
}

/** The message that stands for what is no longer sent, sized for the room that there is now. */
export function recapOf(conversation: Conversation): Conversation["recap"] {
  const { summary, pinned } = conversation;
  const blocks = [
    summary && `<earlier_turns>\n${cutToTokens(summary, summaryTokens(conversation))}\n</earlier_turns>`,
    pinned && pinnedBlock(pinned, roomForTurns(conversation) / 3),
  ].filter(Boolean);
  if (blocks.length === 0) return undefined;
  return userEntry(["[Your work on the task so far, shortened to fit the context window]", ...blocks].join("\n\n"));
}

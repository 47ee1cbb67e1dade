import { type ContextSettings, MIN_WINDOW_TOKENS } from "../../schemas/settings/context.ts";
import { cautiousRatio } from "./estimate.ts";
import type { Conversation } from "./state.ts";

const CHARS_PER_TOKEN = 3;
/** No text is cut shorter than this. */
export const MIN_CHARS = 200;

/** Shrinking starts above `limit` tokens and aims at `target`. */
export interface Band {
  limit: number;
  target: number;
}

/** The most that a request may take and still leave the reserve for the reply. */
export function usableTokens(settings: ContextSettings, windowTokens: number): number {
  return windowTokens - Math.min(settings.context_reserve, Math.floor(windowTokens / 4));
}

/** Leaves a margin for the estimate's error. */
function safeTokens(settings: ContextSettings, windowTokens: number): number {
  return Math.floor(usableTokens(settings, windowTokens) * 0.85);
}

/** Above this, fitting the window comes before every other rule. */
export function ceilingOf({ frame, window }: Conversation): number {
  // One odd refusal of a short request must not leave the rest of the run without room to work.
  const floor = window.overflows === 0 ? frame.weight + MIN_WINDOW_TOKENS : 0;
  return Math.min(safeTokens(frame.settings, window.tokens), Math.max(window.learnedTokens, floor));
}

export function budgetBand(conversation: Conversation): Band {
  const { context_budget, context_target } = conversation.frame.settings;
  const automatic = conversation.window.tokens <= 300_000 ? 100_000 : 200_000;
  const limit = Math.min(context_budget || automatic, ceilingOf(conversation));
  return { limit, target: context_target > 0 && context_target < limit ? context_target : defaultTarget(limit) };
}

export function windowBand(conversation: Conversation): Band {
  const limit = ceilingOf(conversation);
  const budget = budgetBand(conversation);
  return budget.limit === limit ? budget : { limit, target: Math.max(budget.target, defaultTarget(limit)) };
}

function defaultTarget(limit: number): number {
  return Math.floor((limit * 7) / 10);
}

/** The weight that fits under the ceiling beside the system prompt and the tools. */
export function roomWithTask(conversation: Conversation): number {
  return Math.max(0, ceilingOf(conversation) / cautiousRatio(conversation) - conversation.frame.weight);
}

/** The weight that the turns can count on. The task gives way when it takes more than two thirds. */
export function roomForTurns(conversation: Conversation): number {
  const room = roomWithTask(conversation);
  return Math.max(room - conversation.task.weight, room / 3);
}

/** What the model sees of one result: the setting, or less where a handful of such results would not fit. */
export function maxResultChars(conversation: Conversation): number {
  const fitting = Math.floor((roomForTurns(conversation) / 6) * CHARS_PER_TOKEN);
  return Math.min(conversation.frame.settings.max_result_chars, Math.max(MIN_CHARS, fitting));
}

/** The longest task that leaves the model room to work on it. */
export function maxTaskChars(settings: ContextSettings, windowTokens: number): number {
  return Math.floor((safeTokens(settings, windowTokens) / 2) * CHARS_PER_TOKEN);
}

import type { ModelRequest } from "../../schemas/conversation.ts";
import type { NewRunEvent } from "../../schemas/events/run.ts";
import { NO_USAGE } from "../../schemas/usage.ts";
import { estimateTokens } from "./estimate.ts";
import { longestCut, shorten } from "./fit.ts";
import { type Band, budgetBand, roomForTurns, roomWithTask, usableTokens, windowBand } from "./limits.ts";
import { summaryTokens } from "./recap.ts";
import { afterPruning, type Pruning } from "./reshape.ts";
import { type Conversation, lastReplyIndex, weightOf } from "./state.ts";
import { stubbed } from "./stub.ts";
import { summaryRequest } from "./summary.ts";
import { textTokens } from "./tokens.ts";

export type ContextPlan =
  | { do: "send" }
  | { do: "record"; event: NewRunEvent }
  /** Call the model with `request` and record `context.summarised`, with a blank summary if the call fails. */
  | { do: "summarise"; request: ModelRequest; messageCount: number }
  | { do: "fail"; message: string };

const SEND: ContextPlan = { do: "send" };

const MAX_OVERFLOW_RETRIES = 2;
/** A summary is a paid call and loses detail, so it is not made for less where there is room to spare. */
const MIN_SUMMARISED_TOKENS = 2000;
/** A task of this weight is never cut. */
const MIN_TASK_TOKENS = 512;

/**
 * What to do before the next model call. Ask again after each event that this leads to: every pruning lowers the
 * weight and every summary removes messages, so it ends in `send` or `fail`.
 */
export function planContext(conversation: Conversation): ContextPlan {
  if (conversation.window.overflows > MAX_OVERFLOW_RETRIES) {
    return fail("The model still refused the request as too long after it was shrunk twice.");
  }
  const tokens = estimateTokens(conversation);
  const budget = budgetBand(conversation);
  if (tokens <= budget.limit && !conversation.window.refused) return SEND;
  const window = windowBand(conversation);
  if (tokens <= window.limit && !conversation.window.refused) {
    return shrinkBefore(conversation, keptFrom(conversation), budget) ?? pruneForBudget(conversation, budget) ?? SEND;
  }
  return (
    cutTask(conversation) ??
    shrinkBefore(conversation, keptFrom(conversation), budget) ??
    shrinkBefore(conversation, unseenFrom(conversation), window) ??
    pruneSeen(conversation, window) ??
    cutLongest(conversation, window) ??
    summariseLastTurn(conversation) ??
    sendOrFail(conversation)
  );
}

/** For /compact: summarises all but the last turn. Undefined while there is no older one. */
export function planCompaction(conversation: Conversation): ContextPlan | undefined {
  const messageCount = unseenFrom(conversation);
  return messageCount > 0 && conversation.window.overflows === 0 ? summarise(conversation, messageCount) : undefined;
}

/** Where the last turn starts. The model has not seen its results yet. */
function unseenFrom({ entries }: Conversation): number {
  return Math.max(0, lastReplyIndex(entries));
}

/** Where the newest `keep_results` results start. */
function keptFrom(conversation: Conversation): number {
  const { entries, frame } = conversation;
  const { keep_results } = frame.settings;
  const results = entries.flatMap(({ message }, index) => (message.role === "tool" ? [index] : []));
  const oldestKept = results[Math.max(0, results.length - keep_results)] ?? entries.length;
  return Math.min(oldestKept, unseenFrom(conversation));
}

/** A pruning costs the provider's cache, so it has to buy at least this much room for the turns to come. */
function headroom({ limit, target }: Band): number {
  return (limit - target) / 2;
}

/** Prunes the entries before `end` where that is enough, else summarises them where that helps. */
function shrinkBefore(conversation: Conversation, end: number, band: Band): ContextPlan | undefined {
  const { callIds, weight } = stubOldest(conversation, end, band.target);
  if (estimateTokens(conversation, weight) <= band.limit - headroom(band)) return prune(conversation, { callIds });

  const messageCount = Math.max(0, lastReplyIndex(conversation.entries.slice(0, end + 1)));
  const unprunable = weightOf(conversation.entries.slice(0, messageCount)) - (conversation.weight - weight);
  const worthwhile = Math.max(headroom(band), Math.min(MIN_SUMMARISED_TOKENS, roomForTurns(conversation) / 4));
  return messageCount > 0 && unprunable >= worthwhile ? summarise(conversation, messageCount) : undefined;
}

/** Picks the oldest results before `end` that bring the estimate down to `target`, and gives the weight left. */
function stubOldest(conversation: Conversation, end: number, target: number): { callIds: string[]; weight: number } {
  const callIds: string[] = [];
  let { weight } = conversation;
  for (const entry of conversation.entries.slice(0, end)) {
    if (estimateTokens(conversation, weight) <= target) break;
    const saved = entry.weight - stubbed(entry).weight;
    if (!entry.origin || saved <= 0) continue;
    callIds.push(entry.origin.call.id);
    weight -= saved;
  }
  return { callIds, weight };
}

/** The kept results alone are over the budget, but within the window. */
function pruneForBudget(conversation: Conversation, band: Band): ContextPlan | undefined {
  const { callIds, weight } = stubOldest(conversation, keptFrom(conversation), band.target);
  return conversation.weight - weight >= headroom(band) ? prune(conversation, { callIds }) : undefined;
}

function pruneSeen(conversation: Conversation, band: Band): ContextPlan | undefined {
  const { callIds } = stubOldest(conversation, unseenFrom(conversation), band.target);
  return prune(conversation, { callIds });
}

function cutTask(conversation: Conversation): ContextPlan | undefined {
  const { message, weight } = conversation.task;
  const room = roomWithTask(conversation);
  if (weight <= Math.max(MIN_TASK_TOKENS, (room * 2) / 3)) return undefined;
  const tokens = Math.max(MIN_TASK_TOKENS, room / 2);
  const maxTaskChars = longestCut(tokens, (maxChars) => textTokens(shorten(message.text, maxChars)) <= tokens);
  return prune(conversation, { callIds: [], maxTaskChars });
}

/** What is left is mostly one turn. Its longest texts are cut to one length, so that the model sees some of each. */
function cutLongest(conversation: Conversation, band: Band): ContextPlan | undefined {
  const goal = band.limit - Math.min(headroom(band), roomForTurns(conversation) / 4);
  const tokensAt = (maxChars: number): number => estimateTokens(afterPruning(conversation, { callIds: [], maxChars }));
  const maxChars = longestCut(goal, (length) => tokensAt(length) <= goal);
  // Where no cut is enough a summary follows, and it is better made from whole texts.
  if (tokensAt(maxChars) > band.limit && summariseLastTurn(conversation)) return undefined;
  return prune(conversation, { callIds: [], maxChars });
}

/** The last resort, for hundreds of calls or long thinking in one turn. Newer messages stay unless they are the cause. */
function summariseLastTurn(conversation: Conversation): ContextPlan | undefined {
  const { entries } = conversation;
  const turnsEnd = entries.findLastIndex(({ message }) => message.role !== "user") + 1;
  const messageCount = [turnsEnd, entries.length].find(
    (count) => weightOf(entries.slice(0, count)) > 2 * summaryTokens(conversation),
  );
  return messageCount === undefined ? undefined : summarise(conversation, messageCount);
}

/** Nothing more can go. The estimate may be too high, so the provider decides unless the case is plain. */
function sendOrFail(conversation: Conversation): ContextPlan {
  const { frame, window, weight } = conversation;
  if (window.refused) return fail("The model refused the request as too long, and nothing in it can be left out.");
  const tokens = Math.min(weight, estimateTokens(conversation));
  if (tokens <= usableTokens(frame.settings, window.tokens)) return SEND;
  return fail(
    `The system prompt, tools and task need about ${tokens} tokens, ` +
      `which leaves no room to work in a window of ${window.tokens}.`,
  );
}

function fail(cause: string): ContextPlan {
  return {
    do: "fail",
    message: `${cause} Set ctx_window to the model's true window, or use a model with a larger one.`,
  };
}

function prune(conversation: Conversation, pruning: Pruning): ContextPlan | undefined {
  const after = afterPruning(conversation, pruning);
  if (after.weight >= conversation.weight) return undefined;
  const data = { ...pruning, beforeTokens: estimateTokens(conversation), afterTokens: estimateTokens(after) };
  return { do: "record", event: { type: "context.pruned", data } };
}

function summarise(conversation: Conversation, messageCount: number): ContextPlan {
  if (conversation.window.overflows < MAX_OVERFLOW_RETRIES) {
    return { do: "summarise", request: summaryRequest(conversation, messageCount), messageCount };
  }
  // One more refusal would end the run, so the last retry is not spent on a summary.
  const data = { messageCount, summary: "", usage: NO_USAGE, costCents: 0, elapsedMs: 0 };
  return { do: "record", event: { type: "context.summarised", data } };
}

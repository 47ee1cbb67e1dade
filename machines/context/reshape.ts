import type { RunData } from "../../schemas/events/run.ts";
import { cutEntry } from "./cut-entry.ts";
import { countedWeightAt } from "./estimate.ts";
import { cutToTokens, shorten } from "./fit.ts";
import { recapOf, summaryTokens } from "./recap.ts";
import { type Conversation, userEntry, weightOf } from "./state.ts";
import { stubbed } from "./stub.ts";
import { fallbackSummary } from "./summary.ts";

export type Pruning = Pick<RunData<"context.pruned">, "callIds" | "maxChars" | "maxTaskChars">;

export function afterPruning(conversation: Conversation, { callIds, maxChars, maxTaskChars }: Pruning): Conversation {
  const pruned = new Set(callIds);
  const entries = conversation.entries.map((entry) => {
    if (entry.origin && pruned.has(entry.origin.call.id)) return stubbed(entry);
    return maxChars === undefined ? entry : cutEntry(entry, maxChars);
  });
  const { text } = conversation.task.message;
  const task = maxTaskChars === undefined ? conversation.task : userEntry(shorten(text, maxTaskChars));
  // The call that pinned a summary shows it to the model until that call is cut or summarised.
  const recap = maxChars === undefined ? conversation.recap : recapOf(conversation);
  return reshaped(conversation, { task, recap, entries });
}

export function afterSummary(conversation: Conversation, data: RunData<"context.summarised">): Conversation {
  const written = data.summary.trim() || fallbackSummary(conversation, data.messageCount);
  const summary = cutToTokens(written.toWellFormed(), summaryTokens(conversation));
  const summarised = { ...conversation, summary };
  const entries = conversation.entries.slice(data.messageCount);
  return reshaped(summarised, { task: conversation.task, recap: recapOf(summarised), entries });
}

function reshaped(before: Conversation, messages: Pick<Conversation, "task" | "recap" | "entries">): Conversation {
  const { task, recap, entries } = messages;
  const weight = before.frame.weight + task.weight + (recap?.weight ?? 0) + weightOf(entries);
  return {
    ...before,
    ...messages,
    weight,
    calibration: { ...before.calibration, countedWeight: countedWeightAt(before, weight) },
    window: { ...before.window, refused: false },
  };
}

import type { ModelRequest, ReplyPart } from "../../schemas/conversation.ts";
import type { Usage } from "../../schemas/usage.ts";
import type { Calibration, Conversation } from "./state.ts";
import { replyTokens, requestTokens } from "./tokens.ts";

/** No tokenizer is further than this from the guess. A report outside is a placeholder, or counts something else. */
const MIN_RATIO = 0.4;
const MAX_RATIO = 4;

/** Takes in what the provider reported for a request of this weight. */
export function calibrate(before: Calibration, weight: number, usage: Usage): Calibration {
  if (usage.estimated) return before;
  const ratio = usage.inputTokens / weight;
  // Each request differs from the last, so the same count twice is a constant, or an endpoint that cuts silently.
  const credible = ratio >= MIN_RATIO && ratio <= MAX_RATIO && usage.inputTokens !== before.reportedTokens;
  return { ratio: credible ? ratio : 1, reportedTokens: usage.inputTokens, countedWeight: weight };
}

/** Tokens per unit of weight for text that the provider has not counted yet, which gets no discount. */
export function cautiousRatio({ calibration }: Conversation): number {
  return Math.max(1, calibration.ratio);
}

/** The weight that the provider has counted, once the request has shrunk to `weight`. Old text goes first. */
export function countedWeightAt(conversation: Conversation, weight: number): number {
  return Math.max(0, conversation.calibration.countedWeight - Math.max(0, conversation.weight - weight));
}

/** The tokens of the next request, or of what is left of it at a lower weight. */
export function estimateTokens(conversation: Conversation, weight: number = conversation.weight): number {
  const counted = countedWeightAt(conversation, weight);
  return Math.round(counted * conversation.calibration.ratio + (weight - counted) * cautiousRatio(conversation));
}

/** Stands in for usage that a provider did not report. A conversation answers at once, a request is measured whole. */
export function estimateUsage(sent: Conversation | ModelRequest, parts: readonly ReplyPart[]): Usage {
  return {
    inputTokens: "frame" in sent ? estimateTokens(sent) : requestTokens(sent),
    outputTokens: replyTokens(parts),
    cacheReadTokens: 0,
    cacheWriteTokens: 0,
    estimated: true,
  };
}

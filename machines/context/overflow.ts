import { MIN_WINDOW_TOKENS } from "../../schemas/settings/context.ts";
import { cautiousRatio, estimateTokens } from "./estimate.ts";
import { planContext } from "./plan.ts";
import type { Conversation, Window } from "./state.ts";
import { requestTokens } from "./tokens.ts";

/** The share of a refused request, without its fixed part, that the first and the second retry allow. */
const FIRST_RETRY_SHARE = 0.7;
const SECOND_RETRY_SHARE = 0.4;

/** The window after the provider refused a request as too long, maybe naming the true size. */
export function afterOverflow(conversation: Conversation, statedTokens: number | undefined): Window {
  const { window } = conversation;
  const { tokens, fixed } = refusedRequest(conversation);
  const share = window.overflows === 0 ? FIRST_RETRY_SHARE : SECOND_RETRY_SHARE;
  const credible = statedTokens !== undefined && statedTokens >= MIN_WINDOW_TOKENS;
  return {
    tokens: credible ? Math.min(window.tokens, statedTokens) : window.tokens,
    learnedTokens: Math.min(window.learnedTokens, Math.floor(fixed + (tokens - fixed) * share)),
    overflows: window.overflows + 1,
    refused: true,
  };
}

/** The plan is pure, so it still tells whether the refused request was a turn or a summary. */
function refusedRequest(conversation: Conversation): { tokens: number; fixed: number } {
  const plan = planContext(conversation);
  if (plan.do === "summarise") return { tokens: requestTokens(plan.request) * cautiousRatio(conversation), fixed: 0 };
  return { tokens: estimateTokens(conversation), fixed: conversation.frame.weight * conversation.calibration.ratio };
}

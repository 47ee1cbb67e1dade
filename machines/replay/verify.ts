import type { ModelRequest } from "../../schemas/conversation.ts";
import type { Verdict } from "../../schemas/replay.ts";
import { summaryRequest } from "../context/summary.ts";
import { turnRequest } from "../run/next-step.ts";
import { RequestDigests } from "./digest.ts";
import { checkHarness } from "./moment.ts";
import { type Journals, type Move, startOf, walk } from "./walk.ts";

/** Folds a chain from its start, and compares each request with the digest that was taken as it was sent. */
export async function verifyChain(journals: Journals, firstRunId: string): Promise<Verdict> {
  const verdict: Verdict = { verified: 0, difference: null };
  const ofTurns = new RequestDigests();
  await walk(journals, startOf(firstRunId), (move) => {
    const { event, after } = move;
    if (event.type === "run.requested") checkHarness(event.data, "its requests cannot be verified");
    const recorded = "requestDigest" in event.data ? event.data.requestDigest : undefined;
    if (recorded === undefined) return undefined;
    const isSummary = event.type === "context.summarised";
    const what = (isSummary ? new RequestDigests() : ofTurns).differenceFrom(recorded, requestBehind(move));
    if (!what) {
      verdict.verified++;
      return undefined;
    }
    verdict.difference = {
      turn: isSummary && !after.awaitsReply ? after.turn + 1 : after.turn,
      runId: after.runId,
      what: isSummary ? `in the request for a summary, ${what}` : what,
    };
    return "stop";
  });
  return verdict;
}

function requestBehind({ event, before: { state } }: Move): ModelRequest {
  return event.type === "context.summarised"
    ? summaryRequest(state.conversation, event.data.messageCount)
    : turnRequest(state);
}

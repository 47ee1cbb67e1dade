import { withUniqueCallIds } from "../../../machines/context/call-ids.ts";
import { estimateUsage } from "../../../machines/context/estimate.ts";
import { RequestDigests } from "../../../machines/replay/digest.ts";
import { type CallTrace, modelFailed } from "../../../machines/run/backoff.ts";
import { noSpend } from "../../../machines/run/spend.ts";
import type { ModelRequest } from "../../../schemas/conversation.ts";
import type { NewRunEvent } from "../../../schemas/events/run.ts";
import type { Model, ModelCallOptions, ModelFailure, ModelReply } from "../../../schemas/model.ts";
import type { CostCents, Usage } from "../../../schemas/usage.ts";
import type { Hold } from "../hold.ts";

export async function callModel(hold: Hold, request: ModelRequest, finale: boolean): Promise<void> {
  const modelCall = hold.context.modelCalls;
  const requestDigest = hold.digests.of(request);
  const reply = await ask(hold, request, requestDigest, (type, text) => {
    if (type !== "toolCall") hold.live.add({ type, text, modelCall });
  });
  if (!reply) return;
  if ("failure" in reply) return hold.record(failed(hold, reply.failure, { requestDigest, spent: reply.spent }));
  const { conversation } = hold.log.state;
  const parts = withUniqueCallIds(conversation, reply.parts);
  const paid = await priceOf(hold, reply.usage ?? estimateUsage(conversation, parts));
  hold.record({
    type: "model.replied",
    data: { parts, truncated: reply.truncated, finale: finale || undefined, requestDigest, ...paid },
  });
}

export async function summarise(hold: Hold, request: ModelRequest, messageCount: number): Promise<void> {
  const reply = await ask(hold, request, undefined, () => {});
  if (!reply) return;
  if ("failure" in reply) {
    const { failure, spent } = reply;
    if (failure.kind !== "fatal") return hold.record(failed(hold, failure, { spent }));
    // The model may refuse a summary and still do the work, so excerpts stand in.
    const paid = await priceOf(hold, (spent ?? noSpend(true)).usage);
    return hold.record({ type: "context.summarised", data: { ...paid, messageCount, summary: "" } });
  }
  const summary = reply.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const paid = await priceOf(hold, reply.usage ?? estimateUsage(request, reply.parts));
  const requestDigest = new RequestDigests().of(request);
  hold.record({ type: "context.summarised", data: { ...paid, messageCount, summary, requestDigest } });
}

function isPaidFor({ type }: NewRunEvent): boolean {
  return type === "model.replied" || type === "context.summarised";
}

/** Makes one attempt, and gives nothing if it was interrupted. */
async function ask(
  hold: Hold,
  request: ModelRequest,
  requestDigest: string | undefined,
  show: ModelCallOptions["onDelta"],
): Promise<ModelReply | { failure: ModelFailure; spent: CallTrace["spent"] } | undefined> {
  const { signal, watchdog, log } = hold;
  const { model } = await hold.model();
  // A crash may lose one paid reply, but never a series of them.
  if (log.hasUnstored(isPaidFor)) await log.stored();
  if (signal.aborted) return undefined;

  let received = "";
  const onDelta: ModelCallOptions["onDelta"] = (kind, text) => {
    received += text;
    watchdog.heard();
    show(kind, text);
  };
  const outcome = await watchdog
    .watch(() => model.reply(request, { signal, onDelta }))
    .catch((error: unknown) => {
      if (!signal.aborted) throw error;
    })
    .finally(() => hold.live.endStep());
  if (outcome && "parts" in outcome) return outcome;

  const spent = spentOnBrokenReply(model, request, received);
  if (outcome) return { ...outcome, spent };
  hold.record(interrupted(hold, { requestDigest, spent }));
  return undefined;
}

/** A reply that has begun is billed, but its usage would have come at the end. */
export function spentOnBrokenReply(model: Model, request: ModelRequest, received: string): CallTrace["spent"] {
  if (!received) return undefined;
  const usage = estimateUsage(request, [{ type: "text", text: received }]);
  return { usage, costCents: model.costCents(usage) };
}

export function failed(hold: Hold, failure: ModelFailure, trace?: CallTrace): NewRunEvent {
  return modelFailed(hold.context, {
    ...trace,
    failure,
    elapsedMs: hold.watchdog.lapMs(),
    nowMs: Date.now(),
    jitter: Math.random(),
  });
}

export function interrupted({ watchdog }: Hold, trace?: CallTrace): NewRunEvent {
  const message = "The call was interrupted.";
  return {
    type: "model.failed",
    data: { kind: "interrupted", code: "interrupted", message, elapsedMs: watchdog.lapMs(), ...trace },
  };
}

export async function priceOf(
  hold: Hold,
  usage: Usage,
): Promise<{ usage: Usage; costCents: CostCents; elapsedMs: number }> {
  const { model } = await hold.model();
  return { usage, costCents: model.costCents(usage), elapsedMs: hold.watchdog.lapMs() };
}

import type { NewRunEvent, RunData } from "../../schemas/events/run.ts";
import type { ModelFailure } from "../../schemas/model.ts";
import type { RunContext } from "./context.ts";
import { timeLeftMs } from "./limits.ts";

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 60_000;
const MAX_OUTAGE_MS = 30 * 60_000;
const TRIES_OF_A_SILENT_ENDPOINT = 3;

/** What is known of a call that gave no reply, whatever the cause. */
export type CallTrace = Pick<RunData<"model.failed">, "requestDigest" | "spent">;

export interface FailedCall extends CallTrace {
  failure: ModelFailure;
  elapsedMs: number;
  nowMs: number;
  /** From 0 to 1. It keeps runs that failed together from retrying together. */
  jitter: number;
}

/** Records a failed model call, with the time of the next try if there is to be one. */
export function modelFailed(run: RunContext, call: FailedCall): NewRunEvent {
  const { kind, code, windowTokens } = call.failure;
  const next = nextTry(run, call);
  const { elapsedMs, requestDigest, spent } = call;
  const failed = { kind, code, windowTokens, message: call.failure.message, elapsedMs, requestDigest, spent };
  if ("verdict" in next)
    return { type: "model.failed", data: { ...failed, message: `${failed.message}${next.verdict}` } };
  const retryAt = new Date(call.nowMs + next.delayMs).toISOString();
  return { type: "model.failed", data: { ...failed, retryAt, elapsedMs: elapsedMs + next.delayMs } };
}

function nextTry(
  run: RunContext,
  { failure, elapsedMs, jitter }: FailedCall,
): { delayMs: number } | { verdict: string } {
  if (failure.kind === "fatal" || failure.kind === "overflow") return { verdict: "" };
  const { attempts, lastedMs } = run.outage ?? { attempts: 0, lastedMs: 0 };
  if (failure.kind === "unreachable" && !run.endpointHasAnswered && attempts + 1 >= TRIES_OF_A_SILENT_ENDPOINT) {
    return { verdict: ` (tried ${attempts + 1} times)` };
  }
  const patienceMs = MAX_OUTAGE_MS - lastedMs - elapsedMs;
  if (patienceMs <= 0) return { verdict: ` (gave up after ${MAX_OUTAGE_MS / 60_000} minutes)` };

  const backoffMs = Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** attempts * (1 + jitter / 2));
  const wantedMs = Math.max(backoffMs, failure.retryAfterMs ?? 0);
  return { delayMs: Math.ceil(Math.max(0, Math.min(wantedMs, patienceMs, timeLeftMs(run) - elapsedMs))) };
}

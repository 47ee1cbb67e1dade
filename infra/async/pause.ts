import { setTimeout } from "node:timers/promises";

/** Waits, and returns early instead of throwing when the signal aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(ms, undefined, { signal }).catch(() => {});
}

/** Waits for the work, but no longer than `ms`. Says whether it finished. */
export async function finishesWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  const timer = new AbortController();
  try {
    return await Promise.race([work.then(() => true), pause(ms, timer.signal).then(() => false)]);
  } finally {
    timer.abort();
  }
}

/** Asks again, ever less often, until the answer is yes or `ms` have passed. */
export async function becomesTrueWithin(ms: number, ask: () => Promise<boolean> | boolean): Promise<boolean> {
  const deadline = performance.now() + ms;
  for (let delayMs = 2; !(await ask()); delayMs = Math.min(delayMs * 1.5, 100)) {
    if (performance.now() >= deadline) return false;
    await pause(delayMs);
  }
  return true;
}

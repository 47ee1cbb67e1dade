import { setImmediate } from "node:timers/promises";
import { pause } from "./pause.ts";

const FREE_ROUNDS = 10;

/** Holds a loop to one round in each interval once it is busy, so that its work gathers. An idle one never waits. */
export class Pace {
  readonly #intervalMs: number;
  #spentUntil = 0;

  constructor(intervalMs: number) {
    this.#intervalMs = intervalMs;
  }

  async nextRound(signal?: AbortSignal): Promise<void> {
    const now = performance.now();
    this.#spentUntil = Math.max(this.#spentUntil, now) + this.#intervalMs;
    const waitMs = this.#spentUntil - now - FREE_ROUNDS * this.#intervalMs;
    await (waitMs > 0 ? pause(waitMs, signal) : setImmediate());
  }
}

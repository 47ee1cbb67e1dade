import { MAX_GAP_MS, READ_EVERY_MS } from "./awake-clock.ts";

/** Notes when this process slept, by the clock on the wall, so that a time from the journal can be compared with it. */
export class SleepLog {
  readonly #sleeps: { fromMs: number; untilMs: number }[] = [];
  readonly #timer = setInterval(() => this.#read(), READ_EVERY_MS).unref();
  #readAtMs = Date.now();

  sleptSince(sinceMs: number): number {
    // After a sleep, the caller may run before the timer does.
    this.#read();
    return this.#sleeps.reduce((sum, { fromMs, untilMs }) => sum + Math.max(0, untilMs - Math.max(fromMs, sinceMs)), 0);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #read(): void {
    const nowMs = Date.now();
    if (nowMs - this.#readAtMs > MAX_GAP_MS) this.#sleeps.push({ fromMs: this.#readAtMs, untilMs: nowMs });
    this.#readAtMs = nowMs;
  }
}

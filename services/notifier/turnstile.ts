import type { Outcome } from "../../infra/nats/reactor.ts";

const ATTEMPTS_AT_ONCE = 8;
const MIN_SPACING_MS = 1;
const MAX_WAIT_MS = 60_000;

interface Line {
  attempts: number;
  lastEnteredAt: number;
  /** When the last one that was sent away comes back. */
  bookedUntil: number;
}

/**
 * Lets a few attempts for each sink through at once, so that one which hangs cannot fill the notifier's hands.
 * The others go back to JetStream, spaced out by how long the line has stood still. That errs on the early side,
 * where one more refusal is cheap, and not on the late one, where a working sink would be left idle.
 */
export class Turnstile {
  readonly #lines = new Map<string, Line>();

  async pass(sinkId: string, attempt: () => Promise<void>): Promise<Outcome> {
    const now = performance.now();
    const line = this.#lines.get(sinkId) ?? { attempts: 0, lastEnteredAt: now, bookedUntil: now };
    if (line.attempts >= ATTEMPTS_AT_ONCE) {
      const spacingMs = Math.max(MIN_SPACING_MS, (now - line.lastEnteredAt) / ATTEMPTS_AT_ONCE);
      line.bookedUntil = Math.min(Math.max(line.bookedUntil, now) + spacingMs, now + MAX_WAIT_MS);
      return { retryInMs: Math.ceil(line.bookedUntil - now) };
    }
    line.attempts++;
    line.lastEnteredAt = now;
    this.#lines.set(sinkId, line);
    try {
      return await attempt();
    } finally {
      if (--line.attempts === 0) this.#lines.delete(sinkId);
    }
  }
}

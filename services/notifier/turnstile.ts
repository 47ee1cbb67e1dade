import type { Outcome } from "../../infra/nats/reactor.ts";

const ATTEMPTS_AT_ONCE = 8;
const SPACING_MS = 2;
/** A shorter standstill may be this process's own, while it takes in a backlog. */
const STUCK_MS = 1000;
const MAX_WAIT_MS = 60_000;

interface Line {
  attempts: number;
  lastEnteredAt: number;
  /** When the last one that was sent away comes back. */
  bookedUntil: number;
}

/**
 * Lets a few attempts for each sink through at once, so that one which hangs cannot fill the notifier's hands.
 * The others go back to JetStream, and come again one by one: quickly while the line moves, slowly once it is stuck.
 */
export class Turnstile {
  readonly #lines = new Map<string, Line>();

  async pass(sinkId: string, attempt: () => Promise<void>): Promise<Outcome> {
    const now = performance.now();
    const line = this.#lines.get(sinkId) ?? { attempts: 0, lastEnteredAt: now, bookedUntil: now };
    if (line.attempts >= ATTEMPTS_AT_ONCE) {
      const stillMs = now - line.lastEnteredAt;
      const spacingMs = stillMs < STUCK_MS ? SPACING_MS : stillMs / ATTEMPTS_AT_ONCE;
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

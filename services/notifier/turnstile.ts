import type { Outcome } from "../../infra/nats/reactor.ts";

const ATTEMPTS_AT_ONCE = 8;
const MIN_SPACING_MS = 1;
const MAX_WAIT_MS = 60_000;

interface Line {
  /** Oldest first. */
  attempts: Set<{ startedAt: number }>;
  /** When the last one that was sent away comes back. */
  bookedUntil: number;
}

/**
 * Lets a few attempts for each sink through at once, so that one which hangs cannot fill the notifier's hands.
 * The others go back to JetStream, spaced out by how long that sink is taking.
 */
export class Turnstile {
  readonly #lines = new Map<string, Line>();

  async pass(sinkId: string, attempt: () => Promise<void>): Promise<Outcome> {
    const now = performance.now();
    const line = this.#lines.get(sinkId) ?? { attempts: new Set(), bookedUntil: now };
    const [oldest] = line.attempts;
    if (oldest && line.attempts.size >= ATTEMPTS_AT_ONCE) {
      const spacingMs = Math.max(MIN_SPACING_MS, (now - oldest.startedAt) / ATTEMPTS_AT_ONCE);
      line.bookedUntil = Math.min(Math.max(line.bookedUntil, now) + spacingMs, now + MAX_WAIT_MS);
      return { retryInMs: Math.ceil(line.bookedUntil - now) };
    }
    const own = { startedAt: now };
    line.attempts.add(own);
    this.#lines.set(sinkId, line);
    try {
      return await attempt();
    } finally {
      line.attempts.delete(own);
      if (line.attempts.size === 0) this.#lines.delete(sinkId);
    }
  }
}

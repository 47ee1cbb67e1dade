import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { LRUCache } from "lru-cache";

const WINDOW_SECONDS = 10;
const MAX_SENDERS = 10_000;

/** Allows each sender so many requests in ten seconds. */
export class RateLimit {
  readonly #max: number;
  readonly #windows = new LRUCache<string, { count: number }>({ max: MAX_SENDERS, ttl: WINDOW_SECONDS * 1000 });

  constructor(max: number) {
    this.#max = max;
  }

  count(sender: string, context: Context): void {
    const window = this.#windows.get(sender) ?? { count: 0 };
    if (window.count === 0) this.#windows.set(sender, window);
    if (++window.count <= this.#max) return;
    const seconds = Math.ceil(this.#windows.getRemainingTTL(sender) / 1000);
    context.header("retry-after", String(seconds));
    const message = `Too many requests: the limit is ${this.#max} in ${WINDOW_SECONDS} s. Try again in ${seconds} s.`;
    throw new HTTPException(429, { message });
  }
}

import { vi } from "vitest";

/** For `expect.poll`, where processes have to start or end on a busy machine. */
export const soon = { timeout: 30_000, interval: 25 };

/** Asks again until there is an answer and no error. */
export const eventually = <Result>(ask: () => Promise<Result> | Result) => vi.waitFor(ask, soon);

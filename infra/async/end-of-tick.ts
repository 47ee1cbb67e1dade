import { setImmediate } from "node:timers/promises";

let pending: Promise<void> | undefined;

/** Resolves after the I/O that is ready now. All who wait go on together, so what they send shares one write. */
export function endOfTick(): Promise<void> {
  return (pending ??= setImmediate().then(() => {
    pending = undefined;
  }));
}

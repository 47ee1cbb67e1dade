import { pause } from "../async/pause.ts";
import type { ServerProcess } from "./server-process.ts";

export type Supervised = {
  /** The outcome of the first start. */
  ready: Promise<void>;
  stop(): Promise<void>;
};

const FIRST_DELAY_MS = 50;
const LONGEST_DELAY_MS = 5000;

/** Starts a server again whenever it ends: at once if it had come up, and ever more slowly while it fails to. */
export function supervise(start: () => ServerProcess, onEnded: (how: string) => void): Supervised {
  let current = start();
  let isStopped = false;

  async function keepRunning(): Promise<void> {
    for (let delayMs = FIRST_DELAY_MS; ; current = start()) {
      const cameUp = await current.ready.then(() => true).catch(() => false);
      const how = await current.ended;
      if (!isStopped) onEnded(how);
      delayMs = cameUp ? FIRST_DELAY_MS : Math.min(delayMs * 2, LONGEST_DELAY_MS);
      await pause(delayMs);
      if (isStopped) return;
    }
  }

  void keepRunning();
  return {
    ready: current.ready,
    stop() {
      isStopped = true;
      return current.stop();
    },
  };
}

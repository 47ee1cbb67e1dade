import { setMaxListeners } from "node:events";
import type { Log } from "../log.ts";
import { pause } from "./pause.ts";

export interface Service {
  /** Takes no new work, and resolves once the work in hand is done or handed back. */
  stop(): Promise<void>;
}

const RESTART_DELAY_MS = 500;

/** Runs each loop until the service is stopped. One that fails starts again, from whatever it has stored. */
export function keepRunning(log: Log, ...loops: ((stopping: AbortSignal) => Promise<void>)[]): Service {
  const controller = new AbortController();
  const stopping = controller.signal;
  setMaxListeners(0, stopping);

  const running = loops.map(async (loop) => {
    while (!stopping.aborted) {
      await loop(stopping).catch(async (err: unknown) => {
        if (!stopping.aborted) log.error({ err }, "service loop failed; starting it again");
        await pause(RESTART_DELAY_MS, stopping);
      });
    }
  });
  return {
    async stop() {
      controller.abort();
      await Promise.all(running);
    },
  };
}

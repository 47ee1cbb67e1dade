import type { Server } from "node:http";
import { pause } from "../../../infra/async/pause.ts";
import { queueDepths } from "../../../infra/nats/lag.ts";
import type { Platform } from "../../../infra/platform.ts";

const CHECKS_PER_PERIOD = 30;

interface IdleWatch {
  server: Server;
  platform: Platform;
  idleExitMs: number;
  onIdle(): void;
}

/** Runs and timers are events that a service still holds, so empty queues mean that nothing is under way. */
export async function downWhenIdle(watch: IdleWatch, stopping: AbortSignal): Promise<void> {
  const { server, platform, idleExitMs } = watch;
  let clients = 0;
  let busyAt = performance.now();
  server.on("request", (_request, response) => {
    clients++;
    response.on("close", () => {
      clients--;
      busyAt = performance.now();
    });
  });

  while (!stopping.aborted) {
    const depths = await queueDepths(platform.store).catch(() => undefined);
    const hasWork = depths?.some(({ waiting, held }) => waiting + held > 0) ?? true;
    if (hasWork || clients > 0) busyAt = performance.now();
    if (performance.now() - busyAt >= idleExitMs) return watch.onIdle();
    await pause(idleExitMs / CHECKS_PER_PERIOD, stopping);
  }
}

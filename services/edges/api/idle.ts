import type { Server } from "node:http";
import { pause } from "../../../infra/async/pause.ts";
import { queueDepths } from "../../../infra/nats/lag.ts";
import type { Platform } from "../../../infra/platform.ts";
import { isAnyTimerAwaited } from "./queries/awaited-timers.ts";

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

  const isTimeUp = (): boolean => performance.now() - busyAt >= idleExitMs;
  while (!stopping.aborted) {
    const depths = await queueDepths(platform.store).catch(() => undefined);
    const busy = depths?.filter(({ waiting, held }) => waiting + held > 0);
    const hasWork = busy?.some(({ service }) => service !== "scheduler") ?? true;
    if (hasWork || clients > 0) busyAt = performance.now();
    // Looking at the timers costs a read for each, so that comes last.
    if (isTimeUp() && busy?.length && (await isAnyTimerAwaited(platform).catch(() => true))) busyAt = performance.now();
    if (isTimeUp() && clients === 0) return watch.onIdle();
    await pause(idleExitMs / CHECKS_PER_PERIOD, stopping);
  }
}

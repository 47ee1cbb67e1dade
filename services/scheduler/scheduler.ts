import type { Service } from "../../infra/async/service.ts";
import { SleepLog } from "../../infra/async/sleep-log.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import { entityOf } from "../../schemas/events/public.ts";

/** A delay in JetStream stands still while its machine sleeps, so a far timer is checked against the clock again. */
const MAX_DELAY_MS = 60_000;

/** Fires timers. One that is not yet due goes back to JetStream until it is, so the scheduler holds none. */
export async function startScheduler(platform: Platform): Promise<Service> {
  const sleeps = new SleepLog();
  const reactor = await startReactor("scheduler", platform, {
    async "timer.set"(event, origin) {
      const { dueAt, isLimit } = event.data;
      const nowMs = Date.now();
      const dueInMs = Date.parse(dueAt) + (isLimit ? sleeps.sleptSince(Date.parse(event.time)) : 0) - nowMs;
      if (dueInMs > 0) return { retryInMs: Math.min(dueInMs, MAX_DELAY_MS) };
      return platform.journal.send(entityOf(event), origin, [{ type: "timer.fired", data: event.data }]);
    },
  });
  return { stop: () => reactor.stop().finally(() => sleeps.close()) };
}

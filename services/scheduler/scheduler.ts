import type { Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import { entityOf } from "../../schemas/events/public.ts";

/** Fires timers. One that is not yet due goes back to JetStream until it is, so the scheduler holds nothing. */
export function startScheduler(platform: Platform): Promise<Service> {
  return startReactor("scheduler", platform, {
    async "timer.set"(event, origin) {
      const retryInMs = Date.parse(event.data.dueAt) - Date.now();
      if (retryInMs > 0) return { retryInMs };
      return platform.journal.send(entityOf(event), origin, [{ type: "timer.fired", data: event.data }]);
    },
  });
}

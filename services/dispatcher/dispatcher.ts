import type { Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { CloudEvent } from "../../schemas/events/public.ts";
import { passOnResult } from "./pass-on-result.ts";
import { tendRun } from "./tend-run.ts";
import { tendSpace } from "./tend-space.ts";

/**
 * Carries out what one entity intends for another. An event only says where to look: each reaction reads the journal
 * and does whatever is still due, so repeats and disorder do no harm.
 */
export function startDispatcher(platform: Platform): Promise<Service> {
  const tendItsRun = async (event: CloudEvent, origin: Origin): Promise<void> => {
    if (event.entitykind === "run") await tendRun(platform, event.subject, origin);
  };
  return startReactor("dispatcher", platform, {
    MessageReceived: ({ data }, origin) => tendSpace(platform, data.spaceId, origin),
    AgentRunCompleted: ({ data }, origin) => passOnResult(platform, data, origin),
    "slot.granted": ({ data }, origin) => tendRun(platform, data.runId, origin),
    "run.restarted": tendItsRun,
    "run.waiting": tendItsRun,
    "run.steered": tendItsRun,
    "run.pause_requested": tendItsRun,
    "run.resume_requested": tendItsRun,
    "run.stop_requested": tendItsRun,
    "timer.fired": tendItsRun,
  });
}

import type { Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import type { Origin } from "../../schemas/commit.ts";
import { wasCut } from "../../schemas/events/public-text.ts";
import type { CloudEvent } from "../../schemas/events/public.ts";
import { wholeEvent } from "../common/whole-event.ts";
import { admitHeldRuns } from "./admit.ts";
import { passOnResult } from "./pass-on-result.ts";
import { takeRequest } from "./take-request.ts";
import { tendRun } from "./tend-run.ts";
import { tendSpace } from "./tend-space.ts";

/**
 * Carries out what one entity intends for another. An event mostly just says where to look: each reaction reads the
 * journal and does whatever is still due, so repeats and disorder do no harm.
 */
export function startDispatcher(platform: Platform): Promise<Service> {
  const tendItsRun = async (event: CloudEvent, origin: Origin): Promise<void> => {
    if (event.entitykind === "run") await tendRun(platform, event.subject, origin);
  };
  const tendItsSpace = (event: CloudEvent, origin: Origin): Promise<void> => tendSpace(platform, event.subject, origin);

  return startReactor("dispatcher", platform, {
    MessageReceived: tendItsSpace,
    "space.taken_over": tendItsSpace,
    "space.handed_back": tendItsSpace,
    async "work.requested"(event, origin) {
      await takeRequest(
        platform,
        wasCut(event.data.task) ? (await wholeEvent(platform, event)).data : event.data,
        origin,
      );
    },
    async "keys.released"({ data }) {
      for (const ref of data.refs) await platform.credentials.forgetCaller(ref);
    },
    async AgentRunCompleted(event, origin) {
      await passOnResult(
        platform,
        wasCut(event.data.answer) ? (await wholeEvent(platform, event)).data : event.data,
        origin,
      );
    },
    AgentResumed: ({ subject }, origin) => admitHeldRuns(platform, subject, origin),
    "slot.granted": ({ data }, origin) => tendRun(platform, data.runId, origin),
    "run.restarted": tendItsRun,
    "run.waiting": tendItsRun,
    "run.steered": tendItsRun,
    "run.pause_requested": tendItsRun,
    "run.resume_requested": tendItsRun,
    "run.stop_requested": tendItsRun,
    "run.compact_requested": tendItsRun,
    "subagent.requested": tendItsRun,
    "subagent.finished": tendItsRun,
    "approval.answered": tendItsRun,
    "timer.fired": tendItsRun,
  });
}

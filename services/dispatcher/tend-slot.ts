import type { Platform } from "../../infra/platform.ts";
import { holdsSlot, releaseSlots, requestSlot, slotsEntity } from "../../machines/agent/slots.ts";
import { requestIn } from "../../machines/run/context.ts";
import { phaseOf, type Run, runEntity } from "../../machines/run/machine.ts";
import { isItemSpent } from "../../machines/run/unowned.ts";
import type { Origin } from "../../schemas/commit.ts";

/**
 * Brings an agent's slots in line with one of its runs. `run` may be out of date: a slot that is granted
 * for nothing brings the dispatcher back here, and is released then.
 */
export async function tendSlot({ entities }: Platform, run: Run, origin: Origin): Promise<void> {
  const { runId, agent, settings } = requestIn(run.context);
  const { item, runnableSince: since = "" } = run.context;

  const spent = { runId, item: isItemSpent(run, item) ? item : item - 1 };
  await entities.update(slotsEntity, agent.id, origin, (slots) => releaseSlots(slots, spent));
  if (phaseOf(run) !== "queued") return;

  const request = { runId, item, since, limit: settings.max_concurrent_runs };
  const slots = await entities.update(slotsEntity, agent.id, origin, (now) => requestSlot(now, request));
  if (!holdsSlot(slots, request)) return;
  await entities.update(runEntity, runId, origin, (now) =>
    phaseOf(now) === "queued" && now.context.item === item
      ? [{ type: "run.admitted", data: { item, queued: false } }]
      : [],
  );
}

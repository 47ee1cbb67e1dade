import type { Platform } from "../../infra/platform.ts";
import { holdsBack, setHeld, standingEntity } from "../../machines/agent/standing.ts";
import { requestIn } from "../../machines/run/context.ts";
import { needsSlot } from "../../machines/run/continuation.ts";
import { phaseOf, type Run, runEntity } from "../../machines/run/machine.ts";
import type { Origin } from "../../schemas/commit.ts";
import { tendSlot } from "./tend-slot.ts";

/** Lets a queued run through to the workers, once its agent is not paused for it and has a slot. */
export async function admit(platform: Platform, run: Run, origin: Origin): Promise<void> {
  const request = requestIn(run.context);
  const { item } = run.context;
  if (phaseOf(run) === "queued" && (await isHeldBack(platform, run, origin))) return;
  if (needsSlot(request)) await tendSlot(platform, run, origin);
  else if (phaseOf(run) === "queued") {
    await platform.entities.update(runEntity, request.runId, origin, (now) =>
      phaseOf(now) === "queued" ? [{ type: "run.admitted", data: { item, queued: false } }] : [],
    );
  }
}

/** Only new work is held. A chain that is under way goes on. */
async function isHeldBack({ entities }: Platform, { context }: Run, origin: Origin): Promise<boolean> {
  const { runId, relation, agent, automatic } = requestIn(context);
  if (relation !== "root" || context.item > 1) return false;
  // A message for a held run is someone asking for it.
  const startsByItself = automatic && context.inbox.steering.length === 0;
  const standing = await entities.update(standingEntity, agent.id, origin, (now) =>
    holdsBack(now, startsByItself) ? setHeld(now, runId, true) : [],
  );
  return holdsBack(standing, startsByItself);
}

export async function admitHeldRuns(platform: Platform, agentId: string, origin: Origin): Promise<void> {
  const { entities } = platform;
  for (const runId of (await entities.load(standingEntity, agentId)).heldRunIds) {
    const run = await entities.load(runEntity, runId);
    const cause = { ...origin, correlationId: runId };
    if (phaseOf(run) === "queued" && (await isHeldBack(platform, run, cause))) continue;
    await admit(platform, run, cause);
    // Only now, so that a crash before this leaves the run on the list.
    await entities.update(standingEntity, agentId, cause, (now) =>
      holdsBack(now, true) ? [] : setHeld(now, runId, false),
    );
  }
}

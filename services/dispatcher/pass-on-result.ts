import type { Platform } from "../../infra/platform.ts";
import { releaseSlots, slotsEntity } from "../../machines/agent/slots.ts";
import { endWithContinuation } from "../../machines/run/ending.ts";
import { phaseOf, runEntity } from "../../machines/run/machine.ts";
import { closeChain } from "../../machines/space/close.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import type { Origin } from "../../schemas/commit.ts";
import { wasCut } from "../../schemas/events/public-text.ts";
import type { RunData } from "../../schemas/events/run.ts";

type Ending = RunData<"AgentRunCompleted">;

/** Takes a run's result to whoever waits for it: the run that it continues, or else its space. */
export async function passOnResult(platform: Platform, published: Ending, origin: Origin): Promise<void> {
  const { entities } = platform;
  const { runId, parentRunId, agent } = published;
  await entities.update(slotsEntity, agent.id, origin, (slots) => releaseSlots(slots, { runId, item: Infinity }));

  const whole = wasCut(published.answer) ? (await entities.load(runEntity, runId)).context.result : undefined;
  const ending = { ...published, ...whole };
  if (parentRunId) {
    const parent = await entities.update(runEntity, parentRunId, origin, (run) =>
      phaseOf(run) === "restarted" ? endWithContinuation(run.context, ending) : [],
    );
    const outlivedParent = parent.context.result?.continuesAs === runId;
    if (!outlivedParent) return;
  }
  await closeInSpace(platform, ending, origin);
}

async function closeInSpace({ entities, credentials }: Platform, ending: Ending, origin: Origin): Promise<void> {
  const { spaceId, agent, credentialRef } = ending;
  const space = await entities.update(spaceEntity, spaceId, origin, (now) => closeChain(now, ending));
  // A run for messages that came too late goes on with the same key.
  const isStillNeeded = space.work[agent.id]?.order.terms.credentialRef === credentialRef;
  if (credentialRef && !isStillNeeded) await credentials.forgetCaller(credentialRef);
}

import type { Platform } from "../../infra/platform.ts";
import { heartbeatIdOf, heartbeatsIn, keepHeartbeat, noteEnding, wakeIfDue } from "../../machines/follow-up/decide.ts";
import { followUpEntity } from "../../machines/follow-up/machine.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { Origin } from "../../schemas/commit.ts";

/** One that was taken out of the settings is not found here. It ends when its time comes, and wakes nobody. */
export async function startHeartbeats(platform: Platform, origin: Origin): Promise<void> {
  const { settings } = await platform.entities.load(workspaceEntity, origin.workspace);
  for (const agent of heartbeatsIn(settings).keys()) await tendHeartbeat(platform, agent, origin);
}

export async function tendFollowUp(platform: Platform, followUpId: string, origin: Origin): Promise<void> {
  const { plan } = (await platform.entities.load(followUpEntity, followUpId)).context;
  if (plan?.schedule) await tendHeartbeat(platform, plan.agent, origin);
  else await platform.entities.update(followUpEntity, followUpId, origin, wakeIfDue);
}

export async function followUpEnded(
  platform: Platform,
  followUpId: string,
  runId: string,
  origin: Origin,
): Promise<void> {
  const { value } = await platform.entities.update(followUpEntity, followUpId, origin, (now) => noteEnding(now, runId));
  if (value.time === "due") await tendFollowUp(platform, followUpId, origin);
}

async function tendHeartbeat({ entities }: Platform, agent: string, origin: Origin): Promise<void> {
  const { workspace } = origin;
  const followUpId = heartbeatIdOf(workspace, agent);
  const [{ settings }, { context }] = await Promise.all([
    entities.load(workspaceEntity, workspace),
    entities.load(followUpEntity, followUpId),
  ]);
  const isSpaceGone = context.run && (await entities.load(spaceEntity, context.run.spaceId)).isDeleted;
  const heartbeat = heartbeatsIn(settings).get(agent);
  await entities.update(followUpEntity, followUpId, origin, (now) => {
    const spaceId = isSpaceGone ? undefined : now.context.run?.spaceId;
    return keepHeartbeat(now, { workspace, agent, heartbeat, spaceId, nowMs: Date.now() });
  });
}

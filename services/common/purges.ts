import type { Platform } from "../../infra/platform.ts";
import { isOpen, pipelineEntity } from "../../machines/pipeline/machine.ts";
import { hasEnded, runLogEntity } from "../../machines/run/run-log.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { openOrders } from "../../machines/space/state.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { RunLog } from "../../schemas/run.ts";

/** A run with its continuations and subagents. Undefined stands for one that is asked for and not yet made. */
export async function runsFrom(platform: Platform, runId: string): Promise<(RunLog | undefined)[]> {
  const log = await platform.entities.load(runLogEntity, runId);
  const runs = [log];
  for (const each of [log?.childRunId ?? [], log?.subagents.map((subagent) => subagent.runId) ?? []].flat())
    runs.push(...(await runsFrom(platform, each)));
  return runs;
}

/** True once the space has the closing message. */
export async function isClosed({ entities }: Platform, spaceId: string, runId: string): Promise<boolean> {
  return openOrders(await entities.load(spaceEntity, spaceId)).every((order) => order.runId !== runId);
}

/** Why a run cannot be purged yet, with the remedy. */
export async function obstacleToPurge(platform: Platform, rootRunId: string): Promise<string | undefined> {
  const { entities } = platform;
  const runs = await runsFrom(platform, rootRunId);
  const [root] = runs;
  const unfinished = runs.find((log) => log && !hasEnded(log));
  if (!root || unfinished || runs.includes(undefined) || !(await isClosed(platform, root.spaceId, rootRunId))) {
    const runId = unfinished?.runId ?? rootRunId;
    return `The run ${runId} has not finished. Wait for it, or end it with: stint stop ${runId}`;
  }
  const { pipelineRunId } = root.wake;
  if (!pipelineRunId || !isOpen(await entities.load(pipelineEntity, pipelineRunId))) return undefined;
  return `The pipeline run ${pipelineRunId} still needs ${rootRunId}. Wait for it, or cancel it.`;
}

/** Records the intent, which the purger carries out. */
export async function requestPurge(
  { entities }: Platform,
  spaceId: string,
  runIds: string[],
  origin: Origin,
): Promise<void> {
  await entities.update(spaceEntity, spaceId, origin, ({ purging = [], place }) => {
    if (runIds.every((runId) => purging.includes(runId))) return [];
    return [{ type: "PurgeRequested", data: { runIds, copy: place?.kind === "copy" ? place.path : undefined } }];
  });
}

/** Oldest first. */
export async function orderedRunIds({ journal }: Platform, spaceId: string): Promise<string[]> {
  const runIds = new Set<string>();
  for await (const { events } of journal.read({ kind: "space", id: spaceId }))
    for (const { type, data } of events) if (type === "work.opened") runIds.add(data.runId);
  return [...runIds];
}

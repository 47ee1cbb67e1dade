import { join } from "node:path";
import type { Platform } from "../../infra/platform.ts";
import { removeTree } from "../../infra/worktrees/delete.ts";
import { hasManifest } from "../../infra/worktrees/manifest.ts";
import { pruneCheckpoints } from "../../infra/worktrees/prune.ts";
import { hasEnded, runLogEntity } from "../../machines/run/run-log.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { openOrders } from "../../machines/space/state.ts";
import type { Checkpoint } from "../../schemas/worktree.ts";
import { privateFoldersOf, scratchFolderOf } from "../common/folders.ts";
import { orderedRunIds, runsFrom } from "../common/purges.ts";
import { eventsOf } from "./events.ts";

/** File systems stamp with a coarser clock than this process reads. */
const FILE_CLOCK_MS = 100;

export async function deleteFiles(platform: Platform, spaceId: string, runIds: string[]): Promise<void> {
  const { home, entities } = platform;
  const { both } = privateFoldersOf(home, spaceId);
  for (const runId of runIds) {
    await removeTree(scratchFolderOf(home, runId));
    await removeTree(join(both, "logs", `${runId}.log`));
  }
  await deleteCheckpoints(platform, spaceId);
  // The private folders are shared by the space's runs.
  for (const runId of (await orderedRunIds(platform, spaceId)).reverse())
    if (!(await entities.load(runLogEntity, runId))?.purgedAt) return;
  if (openOrders(await entities.load(spaceEntity, spaceId)).length === 0) await removeTree(both);
}

/** Keeps those of every other run in the same copy. While one is at work, what it needs is unknown, and all stay. */
async function deleteCheckpoints(platform: Platform, spaceId: string): Promise<void> {
  const { entities, journal } = platform;
  const sinceMs = Date.now() - FILE_CLOCK_MS;
  const { place, workspace = "" } = await entities.load(spaceEntity, spaceId);
  if (place?.kind !== "copy" || !hasManifest(place.path)) return;
  const spaceIds = new Set([spaceId, place.lender ?? spaceId]);
  // A pipeline's steps borrow a copy. A step's space may have later runs, so it counts also when the step is purged.
  for await (const { subject, data } of eventsOf(platform, workspace, "PurgeRequested"))
    if (data.copy === place.path) spaceIds.add(subject);
  for await (const { data } of eventsOf(platform, workspace, "work.requested"))
    if (data.place?.path === place.path) spaceIds.add(data.spaceId);

  const kept: Checkpoint[] = [];
  for (const id of spaceIds) {
    const space = await entities.load(spaceEntity, id);
    if (space.place?.path !== place.path) continue;
    if (space.heldBy?.checkpoint) kept.push(space.heldBy.checkpoint);
    for (const rootRunId of await orderedRunIds(platform, id)) {
      for (const log of await runsFrom(platform, rootRunId)) {
        if (!log || !hasEnded(log)) return;
        for await (const { events } of journal.read({ kind: "run", id: log.runId }))
          for (const { type, data } of events)
            if (type === "files.checkpointed" && data.checkpoint) kept.push(data.checkpoint);
      }
    }
  }
  await pruneCheckpoints(place.path, kept, sinceMs);
}

import { existsSync, renameSync } from "node:fs";
import type { Platform } from "../../infra/platform.ts";
import { removeTree } from "../../infra/worktrees/delete.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { openOrders } from "../../machines/space/state.ts";
import { privateFoldersOf } from "../common/folders.ts";
import { runsFrom } from "../common/purges.ts";
import { NotYet } from "./settle.ts";

/**
 * An outside agent keeps its transcripts where it likes in the space's private folders, some in one database with
 * those of other runs. So the folders go whole, once no run needs them.
 */
export async function deleteTranscripts(platform: Platform, spaceId: string, rootRunIds: string[]): Promise<void> {
  if (!(await hasOutsideRun(platform, rootRunIds))) return;
  const { home, temp } = privateFoldersOf(platform.home, spaceId);
  const aside = (folder: string): string => `${folder}.purged`;
  const removeAside = (): Promise<unknown> => Promise.all([home, temp].map(aside).map((path) => removeTree(path)));
  await removeAside();
  if (openOrders(await platform.entities.load(spaceEntity, spaceId)).length > 0)
    throw new NotYet("the space's runs to end, to delete an outside agent's transcripts");
  // Deleting takes time, and the next run must find new folders.
  for (const folder of [home, temp]) if (existsSync(folder)) renameSync(folder, aside(folder));
  await removeAside();
}

async function hasOutsideRun(platform: Platform, rootRunIds: string[]): Promise<boolean> {
  for (const rootRunId of rootRunIds)
    if ((await runsFrom(platform, rootRunId)).some((log) => log && log.adapter !== "harness")) return true;
  return false;
}

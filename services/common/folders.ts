import { join } from "node:path";
import type { Home } from "../../infra/home.ts";

/** A sandboxed command's home and temporary folder. They outlast a run, so that a space keeps its caches. */
export function privateFoldersOf({ root }: Home, spaceId: string): { both: string; home: string; temp: string } {
  const both = join(root, "private", spaceId);
  return { both, home: join(both, "home"), temp: join(both, "tmp") };
}

export function scratchFolderOf({ root }: Home, rootRunId: string): string {
  return join(root, "scratch", rootRunId);
}

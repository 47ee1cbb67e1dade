import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { execa } from "execa";
import type { Checkpoint, FileChange } from "../../schemas/worktree.ts";
import { takeCheckpoint } from "./checkpoint.ts";
import { diffParts } from "./diff.ts";
import { openManifest } from "./manifest.ts";

const LISTING_MS = 10_000;

export async function changedSinceCheckpoint(dir: string, before: Checkpoint): Promise<FileChange[]> {
  const now = await takeCheckpoint(dir);
  const { files } = await diffParts(await openManifest(dir), async ({ store, start }) => [
    before[store]?.tree ?? start,
    now[store]?.tree ?? start,
  ]);
  return files;
}

/** For a user's own folder, of which Stint keeps no snapshot. It cannot see what was deleted. */
export async function writtenSince(folder: string, sinceMs: number): Promise<FileChange[]> {
  const args = ["--no-config", "--files", "--hidden", "--null", "--glob=!.git", "."];
  const { stdout } = await execa(rgPath, args, { cwd: folder, timeout: LISTING_MS });
  const changes: FileChange[] = [];
  for (const path of stdout.split("\0").filter(Boolean).sort()) {
    const stats = await lstat(join(folder, path)).catch(() => undefined);
    if (stats && stats.ctimeMs >= sinceMs) changes.push({ path: join(path), status: "modified" });
  }
  return changes;
}

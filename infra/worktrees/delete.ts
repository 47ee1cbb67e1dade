import { randomUUID } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { StintError } from "../../schemas/errors.ts";
import { toText } from "../files/byte-string.ts";
import { git, joinRecords, sealedGit, splitRecords, tryGit } from "../git/run.ts";
import { type History, withHistory } from "./history.ts";
import {
  hasManifest,
  type Opened,
  type Part,
  prefixOf,
  readManifest,
  storeFolder,
  workFolder,
  yardOf,
} from "./manifest.ts";
import { inBrief, lookupIn, onDisk } from "./paths.ts";
import { isInPlace, snapshotTree } from "./snapshot.ts";
import { changedPaths } from "./store.ts";

/** Reclaims a worktree. Unless forced, it refuses while that holds work which has not been applied. */
export async function deleteWorktree(dir: string, { force = false }: { force?: boolean } = {}): Promise<void> {
  const yard = yardOf(dir);
  if (hasManifest(dir)) {
    if (!force) await checkSaved(dir);
    await mkdir(yard, { recursive: true, mode: 0o700 });
    await rename(dir, join(yard, randomUUID()));
  }
  await removeTree(yard);
}

export async function checkSaved(dir: string): Promise<void> {
  const unsaved = hasManifest(dir) ? await unsavedWork(await readManifest(dir)) : [];
  if (unsaved.length === 0) return;
  const message = `The space has unsaved work: ${inBrief(unsaved)}. Apply it first, or delete with --force.`;
  throw new StintError("conflict", "unsaved_work", message);
}

/** Some tools leave folders that their owner may not write to, such as Go's module cache. */
export async function removeTree(path: string): Promise<void> {
  if (!existsSync(path)) return;
  await execa("chmod", ["-R", "u+rwX", path], { reject: false });
  await rm(path, { recursive: true, force: true });
}

async function unsavedWork(opened: Opened): Promise<string[]> {
  const found: string[][] = [];
  for (const part of opened.parts.filter((each) => isInPlace(opened.dir, each))) {
    const prefix = prefixOf(opened, part);
    await withHistory(opened.dir, part, async (history) => {
      const paths = [...(await unsavedFiles(opened.dir, part, history)), ...filledSubmodules(opened.dir, part)];
      const commits = await unsavedCommits(opened.dir, part, history);
      found.push(
        paths.map((path) => prefix + toText(path)),
        commits.map((commit) => (prefix ? `${commit} in ${prefix}` : commit)),
      );
    });
  }
  return found.flat();
}

async function unsavedFiles(dir: string, part: Part, history: History): Promise<string[]> {
  const now = await snapshotTree(dir, part, history);
  if (now === part.start || part.saved.includes(now)) return [];
  return changedPaths(history.git, part.applied ?? part.start, now);
}

/** No snapshot covers a submodule that was empty at the start, so whatever is in one now may be work. */
function filledSubmodules(dir: string, part: Part): string[] {
  const folder = workFolder(dir, part.folder);
  const lookup = lookupIn(folder);
  return part.emptySubmodules.filter(
    (path) => lookup(path)?.isDirectory() && readdirSync(onDisk(folder, path)).length > 0,
  );
}

/** Commits on any branch, tag or stash that were not copied, fetched, pushed or applied. */
async function unsavedCommits(dir: string, part: Part, history: History): Promise<string[]> {
  const unreadable = ["a git history that cannot be read"];
  if (part.commit && !history.head) return unreadable;
  const copied = await git(sealedGit(storeFolder(dir, part.store)), ["for-each-ref", "--format=%(objectname)"]);
  const known = [...splitRecords(copied, "\n"), ...part.saved, ...(part.commit ? [part.commit] : [])];
  const args = ["rev-list", "--oneline", "--ignore-missing", "--stdin", "--all", "--not", "--remotes"];
  const { ok, output } = await tryGit(
    history.git,
    args,
    joinRecords(
      known.map((id) => `^${id}`),
      "\n",
    ),
  );
  return ok ? splitRecords(output, "\n").map((line) => `commit ${line.split(" ")[0]}`) : unreadable;
}

import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Checkpoint, Worktree } from "../../schemas/worktree.ts";
import { type Bytes, toBytes } from "../files/byte-string.ts";
import { git, tryGit, withEnv } from "../git/run.ts";
import { recordChanges } from "./checkpoint.ts";
import { copier } from "./copy-files.ts";
import { assembleWorktree } from "./create.ts";
import { withHistory } from "./history.ts";
import { openManifest, type Part, workFolder } from "./manifest.ts";
import { lookupIn, onDisk, parentsOf } from "./paths.ts";
import { withIndex } from "./snapshot.ts";

const isScratch = (path: Bytes): boolean => /^stores\/[^/]+\/scratch-/.test(path);

/**
 * Makes a worktree in `dir` that is the one in `from` as it was at a checkpoint. Ignored files, which no checkpoint
 * holds, come along as they are now, so set-up need not run again. The original is only read.
 */
export async function forkWorktree(from: string, checkpoint: Checkpoint, dir: string): Promise<Worktree> {
  const original = await openManifest(from);
  return assembleWorktree(dir, async (attempt) => {
    const gitDirs = original.parts.map(({ folder }) => toBytes(join("work", folder, ".git")));
    await copier(original.dir, attempt, original.backend, isScratch).trees(["stores", "work", ...gitDirs]);
    // Outer parts first, since the inner ones lie in their folders.
    for (const part of original.parts.toReversed()) {
      const recorded = checkpoint[part.store];
      if (!recorded) continue;
      await restoreFiles(attempt, part, recorded.tree);
      await restoreHead(attempt, part, recorded);
    }
    // What the original has brought back to the checkout is not the fork's to build on or to undo.
    return { ...original, parts: original.parts.map((part) => ({ ...part, applied: undefined, saved: [] })) };
  });
}

async function restoreFiles(dir: string, part: Part, tree: string): Promise<void> {
  makeFolders(workFolder(dir), parentsOf(`${toBytes(part.folder)}/`).filter(Boolean));
  await withIndex(dir, part, async (over) => {
    // The second round removes the files that only later ignore rules were hiding.
    for (let round = 0; round < 2 && (await recordChanges(dir, part, over)) !== tree; round++)
      await git(over, ["read-tree", "--reset", "-u", tree]);
  });
}

/** Moves the agent's git back, so that it does not show later commits. It is written to, and never run. */
async function restoreHead(dir: string, part: Part, { commit, branch }: Checkpoint[string]): Promise<void> {
  const gitDir = workFolder(dir, part.folder, ".git");
  if (!lookupIn(workFolder(dir, part.folder))(".git")?.isDirectory() || !(commit ?? branch)) return;
  const replace = (name: string, write: (path: string) => void): void => {
    makeFolders(gitDir, parentsOf(toBytes(name)));
    rmSync(join(gitDir, name), { recursive: true, force: true });
    write(join(gitDir, name));
  };
  await withHistory(dir, part, async (history) => {
    const index = join(history.gitDir, "index");
    const { ok } = await tryGit(withEnv(history.git, { GIT_INDEX_FILE: index }), ["read-tree", commit ?? "--empty"]);
    // The agent may have thrown that commit away since. The files are right all the same.
    if (!ok) return;
    replace("index", (path) => renameSync(index, path));
    replace("HEAD", (path) => writeFileSync(path, branch ? `ref: refs/heads/${branch}\n` : `${commit}\n`));
    if (branch) replace(`refs/heads/${branch}`, (path) => commit && writeFileSync(path, `${commit}\n`));
  });
  // A lock that was copied from a running git would stop the fork's, and so would a merge or a rebase that began later.
  for (const name of readdirSync(gitDir).filter((each) => /\.lock$|^rebase-|^(MERGE|REVERT|CHERRY_PICK)_/.test(each)))
    rmSync(join(gitDir, name), { recursive: true, force: true });
}

/** Whatever else stands in a folder's place is removed, so that no write follows a symlink out of the copy. */
function makeFolders(base: string, outermostFirst: Bytes[]): void {
  for (const folder of outermostFirst) {
    if (lookupIn(base)(folder)?.isDirectory()) continue;
    rmSync(onDisk(base, folder), { force: true });
    mkdirSync(onDisk(base, folder));
  }
}

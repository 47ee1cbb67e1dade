import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Checkpoint } from "../../schemas/worktree.ts";
import { git, joinRecords, sealedGit, splitRecords } from "../git/run.ts";
import { readManifest, storeFolder } from "./manifest.ts";

const LIST =
  "rev-list --objects --no-object-names --missing=allow-any --ignore-missing --all --indexed-objects --stdin";

/** Deletes the versions of files that only other checkpoints than `kept` hold, unless they were written since `sinceMs`. */
export async function pruneCheckpoints(dir: string, kept: Checkpoint[], sinceMs: number): Promise<void> {
  for (const { store, commit, copied, start, applied, saved } of (await readManifest(dir)).parts) {
    const folder = storeFolder(dir, store);
    const checkpointed = kept.flatMap((each) => [each[store]?.tree, each[store]?.commit]);
    const roots = [commit, copied, start, applied, ...saved, ...checkpointed].filter((id) => id !== undefined);
    const needed = new Set(splitRecords(await git(sealedGit(folder), LIST.split(" "), joinRecords(roots, "\n")), "\n"));
    for (const prefix of (await readdir(join(folder, "objects"))).filter((name) => name.length === 2)) {
      for (const rest of await readdir(join(folder, "objects", prefix))) {
        const path = join(folder, "objects", prefix, rest);
        const isUnused = /^[0-9a-f]+$/.test(rest) && !needed.has(prefix + rest);
        if (isUnused && (await stat(path)).mtimeMs < sinceMs) await rm(path);
      }
    }
  }
}

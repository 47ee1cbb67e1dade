import type { FileChange } from "../../schemas/worktree.ts";
import { toBytes, toText } from "../files/byte-string.ts";
import { type Git, git, gitLine, sealedGit, splitRecords } from "../git/run.ts";
import { type Opened, openManifest, type Part, prefixOf, storeFolder } from "./manifest.ts";
import { snapshot } from "./snapshot.ts";

export type WorktreeDiff = {
  files: FileChange[];
  /** What `git apply` takes, binary files included. Bytes, because a file need not be UTF-8. */
  patch: Buffer;
};

const STATUSES: Record<string, FileChange["status"]> = { A: "added", D: "deleted" };

/** All that differs from the starting snapshot, whether it is committed, uncommitted or untracked. */
export async function diffWorktree(dir: string): Promise<WorktreeDiff> {
  const opened = await openManifest(dir);
  return diffParts(opened, async (part) => [part.start, (await snapshot(opened.dir, part)).tree]);
}

/** What differs between two trees of each part. */
export async function diffParts(
  opened: Opened,
  treesOf: (part: Part) => Promise<[from: string, to: string]>,
): Promise<WorktreeDiff> {
  const [files, patches] = [new Array<FileChange>(), new Array<Buffer>()];
  for (const part of opened.parts) {
    const [from, to] = await treesOf(part);
    if (from === to) continue;
    const store = sealedGit(storeFolder(opened.dir, part.store));
    const trees = await Promise.all([from, to].map((id) => nest(store, id, prefixOf(opened, part))));
    const [listed, patch] = await Promise.all([
      git(store, ["diff-tree", "-r", "-z", "--name-status", ...trees]),
      git(store, ["diff-tree", "-r", "--patch", "--binary", "--find-renames", ...trees]),
    ]);
    const fields = splitRecords(toText(listed));
    for (let at = 0; at < fields.length; at += 2) {
      files.push({ path: fields[at + 1] ?? "", status: STATUSES[fields[at] ?? ""] ?? "modified" });
    }
    patches.push(Buffer.from(patch, "latin1"));
  }
  return { files, patch: Buffer.concat(patches) };
}

/** Puts a tree below `prefix`. Git's own options for a prefix miss the names in a rename. */
async function nest(store: Git, tree: string, prefix: string): Promise<string> {
  let nested = tree;
  for (const name of splitRecords(toBytes(prefix), "/").toReversed()) {
    nested = await gitLine(store, ["mktree", "-z"], `040000 tree ${nested}\t${name}\0`);
  }
  return nested;
}

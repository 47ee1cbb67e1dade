import { join } from "node:path";
import type { Checkpoint } from "../../schemas/worktree.ts";
import { type Bytes, toText } from "../files/byte-string.ts";
import { type Git, git, gitLine, sealedGit, splitRecords } from "../git/run.ts";
import { readHead } from "./head.ts";
import { openManifest, type Part, storeFolder, workFolder } from "./manifest.ts";
import { coveredBy, eachInTurn, isFileOrLink, isFolderEntry, lookupIn, withoutSlash } from "./paths.ts";
import { isInPlace, listUnignored, withIndex } from "./snapshot.ts";
import { writeTree } from "./store.ts";

/** A store keeps every version, so a large log or database that changes at each turn would fill the disk. */
const MAX_FILE_BYTES = 32 * 2 ** 20;

/** Records the files in Stint's own stores. Unlike a snapshot, it handles only those that have changed. */
export async function takeCheckpoint(dir: string): Promise<Checkpoint> {
  const opened = await openManifest(dir);
  const checkpoint: Checkpoint = {};
  for (const part of opened.parts) {
    const tree = isInPlace(opened.dir, part)
      ? await withIndex(opened.dir, part, (over) => recordChanges(opened.dir, part, over))
      : await gitLine(sealedGit(storeFolder(opened.dir, part.store)), ["mktree"]);
    checkpoint[part.store] = { tree, ...readHead(opened.dir, part) };
  }
  return checkpoint;
}

/** Brings the index up to the files on disk, and gives its tree. */
export async function recordChanges(dir: string, part: Part, over: Git): Promise<string> {
  const folder = workFolder(dir, part.folder);
  const isLeftOut = coveredBy([...part.foreign, ...part.included]);
  const args = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
  const entries = splitRecords(await git(over, args)).filter((entry) => !isLeftOut(withoutSlash(entry)));
  const lists = [entries.filter((entry) => !isFolderEntry(entry))];
  for (const inner of entries.filter(isFolderEntry)) {
    const store = storeFolder(dir, part.store);
    const files = await listUnignored(store, join(folder, toText(inner)), (path) => isLeftOut(inner + path));
    lists.push(files.map((path) => inner + path));
  }

  const [changed, gone] = [new Array<Bytes>(), new Array<Bytes>()];
  const lookup = lookupIn(folder);
  await eachInTurn(lists.flat(), (path) => {
    const stats = lookup(path);
    if (!stats || !isFileOrLink(stats)) gone.push(path);
    else if (stats.size <= MAX_FILE_BYTES) changed.push(path);
  });
  return writeTree(over, changed, gone);
}

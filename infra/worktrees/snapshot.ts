import { link, rename } from "node:fs/promises";
import { join } from "node:path";
import { type Bytes, toBytes, toText } from "../files/byte-string.ts";
import { type Git, git, gitLine, sealedGit, splitRecords } from "../git/run.ts";
import { type History, withHistory } from "./history.ts";
import { type Part, storeFolder, workFolder } from "./manifest.ts";
import { coveredBy, eachInTurn, isFileOrLink, isFolderEntry, lookupIn, withoutSlash } from "./paths.ts";
import { gitOver, readTree, withScratch, writeTree } from "./store.ts";

type Snapshot = { tree: string; head: string | undefined };

/** Records a part's files as they are now, as a tree in its store. Safe beside a running agent and other calls. */
export function snapshot(dir: string, part: Part): Promise<Snapshot> {
  return withHistory(dir, part, async (history) => ({
    tree: await snapshotTree(dir, part, history),
    head: history.head,
  }));
}

/** False when the agent has removed a part's folder, or put a symlink in its way. */
export function isInPlace(dir: string, part: Part): boolean {
  return lookupIn(workFolder(dir))(toBytes(part.folder))?.isDirectory() === true;
}

export function snapshotTree(dir: string, part: Part, history: History): Promise<string> {
  const store = storeFolder(dir, part.store);
  const folder = workFolder(dir, part.folder);
  if (!isInPlace(dir, part)) return gitLine(sealedGit(store), ["mktree"]);

  return withIndex(dir, part, async (over) => {
    const paths = await pathsOf(store, folder, part, history);
    const gone = splitRecords(await git(over, ["ls-files", "-z"])).filter((path) => !paths.has(path));
    return writeTree(over, [...paths], gone);
  });
}

/** Lends git over a part's files, with an index that no concurrent call shares and that the next one starts from. */
export function withIndex<Result>(dir: string, part: Part, use: (over: Git) => Promise<Result>): Promise<Result> {
  const store = storeFolder(dir, part.store);
  return withScratch(store, async (scratch) => {
    // The last index spares reading the files that have not changed. A link keeps its time, which git goes by.
    const [lastIndex, index] = [join(store, "index"), join(scratch, "index")];
    await link(lastIndex, index).catch(() => undefined);
    const result = await use(gitOver(store, workFolder(dir, part.folder), index));
    await rename(index, lastIndex).catch(() => undefined);
    return result;
  });
}

/** What is not ignored, and what is ignored but was there at the start or has been committed since. */
async function pathsOf(store: string, folder: string, part: Part, history: History): Promise<Set<Bytes>> {
  const isForeign = coveredBy(part.foreign);
  const [unignored, atStart, committed] = await Promise.all([
    listUnignored(store, folder, coveredBy([...part.foreign, ...part.included])),
    readTree(sealedGit(store), part.start),
    history.head && history.head !== part.commit
      ? readTree(history.git, history.head).catch(() => undefined)
      : undefined,
  ]);
  const paths = new Set(unignored);
  const lookup = lookupIn(folder);
  await eachInTurn([...atStart.keys(), ...(committed?.keys() ?? [])], (path) => {
    if (!paths.has(path) && isPlain(path) && !isForeign(path) && isFileOrLink(lookup(path))) paths.add(path);
  });
  return paths;
}

/** A commit made by hand can hold any name. */
const isPlain = (path: Bytes): boolean => !/(^|\/)(\.{0,2}|\.git)(\/|$)/i.test(path);

/** A repository that the agent has made inside counts as plain files, under its own ignore rules. */
export async function listUnignored(
  store: string,
  folder: string,
  isLeftOut: (path: Bytes) => boolean,
): Promise<Bytes[]> {
  const withNoIndex = gitOver(store, folder, join(store, "no-index"));
  const entries = splitRecords(await git(withNoIndex, ["ls-files", "-z", "--others", "--exclude-standard"]));
  const kept = entries.filter((entry) => !isLeftOut(withoutSlash(entry)));
  const lists = [kept.filter((entry) => !isFolderEntry(entry))];
  for (const inner of kept.filter(isFolderEntry)) {
    const files = await listUnignored(store, join(folder, toText(inner)), (path) => isLeftOut(inner + path));
    lists.push(files.map((path) => inner + path));
  }
  return lists.flat();
}

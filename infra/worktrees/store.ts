import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Bytes } from "../files/byte-string.ts";
import { type Git, git, gitLine, joinRecords, sealedGit, splitRecords, withEnv } from "../git/run.ts";

/**
 * Outranks every .gitattributes, so that a snapshot holds the bytes that are on disk and no filter is ever asked for.
 * Snapshots have no refs, so nothing may collect a store's garbage.
 */
const RAW_BYTES = "* -text -ident -filter -working-tree-encoding\n";

/** A git directory with nothing in it but `settings`. */
async function makeGitDir(gitDir: string, objectFormat: string, settings: string): Promise<void> {
  await Promise.all(["objects/pack", "refs", "info"].map((name) => mkdir(join(gitDir, name), { recursive: true })));
  const format = `[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = ${objectFormat}\n`;
  await writeFile(join(gitDir, "config"), format + settings);
}

export async function createStore(store: string, objectFormat: string, excludes: Bytes): Promise<void> {
  await makeGitDir(store, objectFormat, "[core]\n\tbare = true\n\tquotePath = false\n");
  await writeFile(join(store, "HEAD"), "ref: refs/heads/main\n");
  await writeFile(join(store, "info/attributes"), RAW_BYTES);
  await writeFile(join(store, "info/exclude"), excludes, "latin1");
}

/** Lends a folder in the store, which no agent can reach and no concurrent call shares. */
export async function withScratch<Result>(store: string, use: (scratch: string) => Promise<Result>): Promise<Result> {
  const scratch = await mkdtemp(join(store, "scratch-"));
  try {
    return await use(scratch);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export function gitOver(store: string, folder: string, index: string): Git {
  return withEnv(sealedGit(store, folder), { GIT_INDEX_FILE: index });
}

/** Takes `gone` out of the index, reads `paths` from disk into it, and gives the tree that results. */
export async function writeTree(over: Git, paths: readonly Bytes[], gone: readonly Bytes[] = []): Promise<string> {
  if (gone.length > 0) await git(over, ["update-index", "--force-remove", "-z", "--stdin"], joinRecords(gone));
  // In git's own order each entry goes to the end of the index; in any other the time grows with the square.
  if (paths.length > 0)
    await git(over, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], joinRecords(paths.toSorted()));
  return gitLine(over, ["write-tree", "--missing-ok"]);
}

/** One version of a file. */
export type Version = { mode: string; blob: string };
export type Tree = ReadonlyMap<Bytes, Version>;

export const GITLINK_MODE = "160000";

export const sameVersion = (one: Version | undefined, other: Version | undefined): boolean =>
  one?.mode === other?.mode && one?.blob === other?.blob;

export async function readTree(repository: Git, tree: string): Promise<Tree> {
  const records = splitRecords(await git(repository, ["ls-tree", "-r", "-z", "--full-tree", tree]));
  return new Map(
    records.map((record) => {
      const tab = record.indexOf("\t");
      const [mode = "", , blob = ""] = record.slice(0, tab).split(" ");
      return [record.slice(tab + 1), { mode, blob }];
    }),
  );
}

/** The paths at which two trees or commits differ. */
export async function changedPaths(repository: Git, from: string, to: string): Promise<Bytes[]> {
  return splitRecords(await git(repository, ["diff-tree", "-r", "-z", "--name-only", from, to]));
}

export async function putInIndex(over: Git, files: Iterable<readonly [Bytes, Version]>): Promise<void> {
  const records = [...files].map(([path, { mode, blob }]) => `${mode} ${blob}\t${path}`);
  await git(over, ["update-index", "-z", "--index-info"], joinRecords(records));
}

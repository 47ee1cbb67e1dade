import { randomUUID } from "node:crypto";
import { appendFile, copyFile, mkdir, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import type { WorktreeBackend } from "../../schemas/worktree.ts";
import { type Bytes, toBytes, toText } from "../files/byte-string.ts";
import { type Checkout, findCheckout } from "../git/checkout.ts";
import { commitOf, type Git, git, joinRecords, sealedGit, splitRecords, usersGit } from "../git/run.ts";
import { copier } from "./copy-files.ts";
import { copyHistory, type Head, type StartingPoint } from "./copy-history.ts";
import { carriedSettings, configText } from "./copy-settings.ts";
import { COMMIT_SETTINGS } from "./history.ts";
import { type Ignored, sortIgnored } from "./ignored.ts";
import { type Part, storeFolder, workFolder } from "./manifest.ts";
import { coveredBy, isFolderEntry, withoutSlash } from "./paths.ts";
import { createStore, GITLINK_MODE, gitOver, writeTree } from "./store.ts";
import { STAGING_FOLDER } from "./write-checkout.ts";

export type CopyJob = {
  dir: string;
  backend: WorktreeBackend;
  include: readonly string[];
  stintHome: string;
  source: Checkout;
  isRemote: boolean;
  at: StartingPoint;
  /** Where the copy goes, relative to work/. */
  folder: string;
};

type Copied = { head: Head; parts: Part[]; leftOut: string[] };

type Listing = {
  files: Bytes[];
  /** Left off the disk by a sparse checkout. */
  sparse: Bytes[];
  /** Submodules with the commit that is recorded for them, and untracked repositories. */
  inner: Map<Bytes, string | undefined>;
};

/** Copies a repository and those inside it, and takes the starting snapshots. Only reads the source. */
export async function copyRepository(job: CopyJob): Promise<Copied> {
  const { source, at } = job;
  const [folder, storeName] = [workFolder(job.dir, job.folder), randomUUID()];
  const [gitDir, store] = [join(folder, ".git"), storeFolder(job.dir, storeName)];
  const copy = sealedGit(gitDir, folder);
  await mkdir(folder, { recursive: true });

  const hasFiles = !job.isRemote && !source.bare;
  const stintsOwn = [STAGING_FOLDER, toBytes(relative(source.top, job.stintHome))].filter(Boolean);
  const isStints = coveredBy(stintsOwn);
  const sourceFiles = copier(source.top, folder, job.backend, isStints);
  const [head, settings, ignored, working] = await allDone([
    copyHistory(source, folder, at),
    carriedSettings(source),
    hasFiles ? sortIgnored(source.top, job.include) : ({ included: [], leftOut: [] } satisfies Ignored),
    at === "workingTree"
      ? list(usersGit(source.top), isStints).then(async (all) => ({
          ...all,
          files: await sourceFiles.files(all.files),
        }))
      : undefined,
  ]);

  await appendFile(join(gitDir, "config"), settings.forCommits);
  await writeFile(join(gitDir, "info/exclude"), settings.excludes, "latin1");
  if (head.commit && !working) await git(copy, ["read-tree", "--reset", "-u", "HEAD"]);
  const listing = working ?? (await list(copy, isStints));

  await createStore(store, source.objectFormat, settings.excludes);
  await copyFile(join(gitDir, "config"), join(store, COMMIT_SETTINGS));
  await copier(gitDir, store, job.backend).trees(["objects", "refs", "packed-refs", "shallow"]);
  const [tree] = await allDone([
    writeTree(gitOver(store, folder, join(store, "index")), listing.files),
    head.commit && working ? indexHead(copy, working.sparse) : undefined,
  ]);

  const included = ignored.included.filter((path) => !isStints(path));
  await sourceFiles.trees(included);
  const inner = await copyInner(job, listing.inner, hasFiles);
  const active = inner.copied.map((path) => ["submodule.active", `:(literal)${toText(path)}`] as const);
  // Last, because it may name a filter, which none of the commands above is to run.
  await appendFile(join(gitDir, "config"), settings.forAgent + configText(active));

  const part: Part = {
    store: storeName,
    folder: job.folder,
    source: job.isRemote ? undefined : source.top,
    commit: head.commit,
    foreign: [...stintsOwn, ...listing.inner.keys()],
    included,
    emptySubmodules: inner.empty,
    copied: tree,
    start: tree,
    saved: [],
  };
  const leftOut = ignored.leftOut.filter((path) => !isStints(path)).map((path) => join(job.folder, toText(path)));
  return { head, parts: [...inner.parts, part], leftOut: [...leftOut, ...inner.leftOut] };
}

/** Waits for all even when one fails, so that nothing still writes while the attempt is cleared away. */
async function allDone<const Tasks extends readonly unknown[]>(
  tasks: Tasks,
): Promise<{ -readonly [Index in keyof Tasks]: Awaited<Tasks[Index]> }> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

async function list(repository: Git, isLeftOut: (path: Bytes) => boolean): Promise<Listing> {
  const args = ["ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard"];
  const [files, sparse, inner] = [new Set<Bytes>(), new Array<Bytes>(), new Map<Bytes, string | undefined>()];
  for (const record of splitRecords(await git(repository, args))) {
    const [, tag, mode, id, path = ""] = /^(?:\? |(.) (\d+) (\w+) \d\t)(.*)$/s.exec(record) ?? [];
    if (isLeftOut(withoutSlash(path))) continue;
    if (mode === GITLINK_MODE || isFolderEntry(path)) inner.set(withoutSlash(path), id);
    else files.add(path);
    if (tag === "S") sparse.push(path);
  }
  return { files: [...files], sparse, inner };
}

/** Gives the copy an index, in which the user's uncommitted changes show as they do in the checkout, unstaged. */
async function indexHead(copy: Git, sparse: Bytes[]): Promise<void> {
  await git(copy, ["read-tree", "HEAD"]);
  if (sparse.length > 0) await git(copy, ["update-index", "--skip-worktree", "-z", "--stdin"], joinRecords(sparse));
  await git(copy, ["update-index", "-q", "--refresh"]);
}

/** A submodule comes from the user's own checkout of it. The URLs in .gitmodules are not to be trusted. */
async function copyInner(
  job: CopyJob,
  inner: Listing["inner"],
  hasFiles: boolean,
): Promise<Omit<Copied, "head"> & { copied: Bytes[]; empty: Bytes[] }> {
  const results = new Map<Bytes, Copied>();
  for (const [path, commit] of inner) {
    const [top, folder] = [join(job.source.top, toText(path)), join(job.folder, toText(path))];
    const source = hasFiles ? await findCheckout(top) : undefined;
    const pinned = job.at !== "workingTree" && commit ? { commit } : undefined;
    if (source?.top === top && (!pinned || (await commitOf(usersGit(top), pinned.commit)))) {
      results.set(path, await copyRepository({ ...job, source, folder, at: pinned ?? "workingTree" }));
    } else await mkdir(workFolder(job.dir, folder), { recursive: true });
  }
  return {
    parts: [...results.values()].flatMap(({ parts }) => parts),
    leftOut: [...results.values()].flatMap(({ leftOut }) => leftOut),
    copied: [...results.keys()],
    empty: [...inner.keys()].filter((path) => !results.has(path)),
  };
}

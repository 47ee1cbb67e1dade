import { randomUUID } from "node:crypto";
import { mkdir, mkdtemp, realpath, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { messageOf, StintError } from "../../schemas/errors.ts";
import type { WorktreeSettings } from "../../schemas/settings/isolation.ts";
import type { RepositorySource, Worktree } from "../../schemas/worktree.ts";
import { gitLine, sealedGit } from "../git/run.ts";
import { chooseBackend } from "./backend.ts";
import { copyRepository } from "./copy-repository.ts";
import { COMMIT_SETTINGS } from "./history.ts";
import {
  hasManifest,
  type Manifest,
  openManifest,
  openWorktree,
  type Part,
  storeFolder,
  workFolder,
  writeManifest,
  yardOf,
} from "./manifest.ts";
import { snapshot } from "./snapshot.ts";
import { type RemoteAccess, resolveSources } from "./sources.ts";
import { createStore } from "./store.ts";

const LEFT_OUT_SHOWN = 50;

export type WorktreeRequest = Pick<WorktreeSettings, "backend" | "include"> & {
  /** An absolute path for this worktree alone, which agents cannot reach but for the root inside it. */
  dir: string;
  repositories: readonly RepositorySource[];
  /** Stays out of the copies, should it lie inside a checkout. */
  stintHome: string;
  access?: RemoteAccess;
};

/**
 * Gives the worktree in `dir`, and makes it if there is none. It appears whole or not at all, and of several calls
 * at once all get the same one. To go on with earlier work, use `openWorktree`, which never starts afresh.
 */
export function createWorktree(request: WorktreeRequest): Promise<Worktree> {
  return assembleWorktree(request.dir, (attempt) => build(attempt, request));
}

/** Has a folder filled elsewhere, and moves it to `dir` once it is whole. */
export async function assembleWorktree(dir: string, fill: (attempt: string) => Promise<Manifest>): Promise<Worktree> {
  if (hasManifest(dir)) return openWorktree(dir);
  const yard = yardOf(dir);
  const attempt = join(yard, randomUUID());
  try {
    await mkdir(attempt, { recursive: true, mode: 0o700 });
    await writeManifest(attempt, await fill(await realpath(attempt)));
    await rename(attempt, dir);
  } catch (cause) {
    await rm(attempt, { recursive: true, force: true }).catch(() => undefined);
    if (!hasManifest(dir)) {
      await rmdir(yard).catch(() => undefined);
      if (cause instanceof StintError) throw cause;
      const message = `Cannot copy the repositories (${messageOf(cause)}). Check the free space and the file's permissions.`;
      throw new StintError("unavailable", "worktree_failed", message, { cause });
    }
  }
  // Every other attempt has lost by now, or was cut off by a crash. One that is still running clears up after itself.
  await rm(yard, { recursive: true, force: true }).catch(() => undefined);
  return openWorktree(dir);
}

async function build(dir: string, request: WorktreeRequest): Promise<Manifest> {
  await mkdir(workFolder(dir));
  const scratch = await mkdtemp(join(dir, "scratch-"));
  const sources = await resolveSources(request.repositories, scratch, request.access);
  const checkouts = sources.map(({ checkout }) => checkout);
  const backend = await chooseBackend(request.backend, checkouts, scratch);
  const shared = { dir, backend, include: request.include ?? [], stintHome: await realpath(request.stintHome) };

  const only = sources.length === 1 ? sources[0] : undefined;
  const root = only?.name ?? "";
  const manifest: Manifest = {
    root,
    workdir: join(root, only?.subfolder ?? ""),
    backend,
    repositories: [],
    setupDone: false,
    parts: [],
  };
  for (const { name, location, origin, checkout, isRemote, at } of sources) {
    const { head, parts, leftOut } = await copyRepository({ ...shared, source: checkout, isRemote, at, folder: name });
    manifest.parts.push(...parts);
    manifest.repositories.push({
      name,
      source: location,
      origin,
      ...head,
      leftOut: leftOut.slice(0, LEFT_OUT_SHOWN).map((path) => relative(name, path)),
      leftOutCount: leftOut.length,
    });
  }
  const names = sources.map(({ name }) => name);
  if (!only) manifest.parts.push(await looseFilesPart(dir, names));
  await rm(scratch, { recursive: true });
  return manifest;
}

/** For what the agent puts into the root beside the repositories, so that this is shown and guarded too. */
async function looseFilesPart(dir: string, repositories: string[]): Promise<Part> {
  const store = storeFolder(dir, "loose");
  await createStore(store, "sha1", "");
  await writeFile(join(store, COMMIT_SETTINGS), "");
  const empty = await gitLine(sealedGit(store), ["mktree"]);
  const untouched = { included: [], emptySubmodules: [], copied: empty, start: empty, saved: [] };
  return { store: "loose", folder: "", foreign: repositories, ...untouched };
}

/**
 * Records that set-up has run, and starts the work from here: what set-up wrote is not the agent's, and stays out of
 * the diff. Only the first call counts, so a repeated one never hides work.
 */
export async function recordSetup(dir: string): Promise<void> {
  const opened = await openManifest(dir);
  if (opened.setupDone) return;
  for (const part of opened.parts) part.start = (await snapshot(opened.dir, part)).tree;
  await writeManifest(opened.dir, { ...opened, setupDone: true });
}

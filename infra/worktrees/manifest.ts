import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, realpath, rename, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { z } from "zod";
import { StintError } from "../../schemas/errors.ts";
import { CopiedRepository, type Worktree, WorktreeBackend } from "../../schemas/worktree.ts";

// A worktree's folder holds:
//   manifest.json   what was copied, and what of the work is saved
//   work/           the copies: all that an agent can reach
//   stores/         Stint's own git directory for each part, with its snapshots

/** A folder that is snapshotted on its own: a repository, a repository inside one, or what lies between them. */
const Part = z.object({
  store: z.string(),
  folder: z.string().describe("Relative to work/."),
  source: z.string().optional().describe("The user's checkout. Absent for a URL."),
  commit: z.string().optional(),
  foreign: z.array(z.string()).describe("Paths that are never this part's: other parts, and Stint's own."),
  included: z.array(z.string()).describe("Ignored paths that came along."),
  emptySubmodules: z.array(z.string()),
  copied: z.string().describe("The snapshot of what was copied."),
  start: z.string().describe("The snapshot that the agent started from, after set-up."),
  applied: z.string().optional().describe("The snapshot that was last merged into a checkout."),
  saved: z.array(z.string()).describe("Snapshots and commits that have been brought back."),
});
export type Part = z.infer<typeof Part>;

/** Paths in the worktree are relative to work/, so that the folder can be made in one place and used in another. */
const Manifest = z.object({
  root: z.string(),
  workdir: z.string(),
  backend: WorktreeBackend,
  repositories: z.array(CopiedRepository.omit({ path: true })),
  setupDone: z.boolean(),
  parts: z.array(Part).describe("Inner parts come before the part around them."),
});
export type Manifest = z.infer<typeof Manifest>;

export type Opened = Manifest & { dir: string };

const manifestFile = (dir: string): string => join(dir, "manifest.json");
export const workFolder = (dir: string, ...inside: string[]): string => join(dir, "work", ...inside);
export const storeFolder = (dir: string, store: string): string => join(dir, "stores", store);
/** Where a worktree is put together and taken apart, so that its own folder is only ever whole or absent. */
export const yardOf = (dir: string): string => `${join(dir, ".")}.partial`;

export const hasManifest = (dir: string): boolean => existsSync(manifestFile(dir));

/** True for the part that holds what lies in the root beside the repositories. */
export const isLoose = (part: Part): boolean => part.folder === "";

/** How a part's paths start when they are shown: relative to the root. */
export function prefixOf({ root }: Manifest, part: Part): string {
  const folder = relative(join("/", root), join("/", part.folder));
  return folder && `${folder}/`;
}

export async function writeManifest(dir: string, manifest: Manifest): Promise<void> {
  const draft = join(dir, randomUUID());
  await writeFile(draft, JSON.stringify(Manifest.parse(manifest)), { flush: true });
  await rename(draft, manifestFile(dir));
}

export async function readManifest(dir: string): Promise<Opened> {
  if (!hasManifest(dir)) throw missing(dir);
  return { ...Manifest.parse(JSON.parse(await readFile(manifestFile(dir), "utf8"))), dir: await realpath(dir) };
}

/** The manifest of a worktree whose root is still there. */
export async function openManifest(dir: string): Promise<Opened> {
  const opened = await readManifest(dir);
  const root = workFolder(opened.dir, opened.root);
  if (!existsSync(root)) throw missing(root);
  return opened;
}

function missing(path: string): StintError {
  const message = `The space's working copy at ${path} is gone. Put it back, or start again in a new space.`;
  return new StintError("notFound", "worktree_missing", message);
}

/** The worktree that was created in `dir`. One that has been deleted is an error: a fresh copy would lack its work. */
export async function openWorktree(dir: string): Promise<Worktree> {
  const { backend, setupDone, repositories, ...opened } = await openManifest(dir);
  const root = workFolder(opened.dir, opened.root);
  const workdir = workFolder(opened.dir, opened.workdir);
  // The agent may have removed the subfolder, or put a symlink in its place.
  const intact = (await realpath(workdir).catch(() => undefined)) === workdir;
  return {
    root,
    workdir: intact ? workdir : root,
    backend,
    repositories: repositories.map((repository) => ({ ...repository, path: workFolder(opened.dir, repository.name) })),
    setupDone,
  };
}

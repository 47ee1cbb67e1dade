import { chmodSync, lstatSync, mkdirSync, readdirSync, renameSync, rmdirSync, type Stats, unlinkSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Bytes, toText } from "../files/byte-string.ts";
import { git } from "../git/run.ts";
import { copier } from "./copy-files.ts";
import type { MergePlan } from "./merge.ts";
import { eachInTurn, onDisk, parentsOf } from "./paths.ts";
import { gitOver, putInIndex } from "./store.ts";

/** In the checkout, since a file is only replaced atomically from the same file system. */
export const STAGING_FOLDER = ".stint-apply";

type Undo = () => void;

/**
 * Carries out all plans or none. Everything that takes space is written first; then each file changes in one step,
 * and a failure takes the steps back. After a crash every file is whole, and applying again finishes the job.
 */
export async function writeCheckouts(plans: readonly MergePlan[]): Promise<void> {
  const undos: Undo[] = [];
  try {
    for (const plan of plans) await stage(plan);
    for (const plan of plans) await swap(plan, undos);
  } catch (error) {
    // Should this fail too, the staging folders stay, with the old files in them.
    await eachInTurn(undos.toReversed(), (undo) => undo());
    await Promise.all(plans.map(clearStaging));
    throw error;
  }
  await Promise.all(plans.map(clearStaging));
}

const staging = ({ checkout }: MergePlan, name = ""): string => join(checkout, STAGING_FOLDER, name);
const clearStaging = (plan: MergePlan): Promise<void> => rm(staging(plan), { recursive: true, force: true });

async function stage(plan: MergePlan): Promise<void> {
  await clearStaging(plan);
  await Promise.all(["old", "new"].map((name) => mkdir(staging(plan, name), { recursive: true, mode: 0o700 })));
  await writeFile(staging(plan, ".gitignore"), "*\n");
  await copier(plan.checkout, staging(plan, "old"), "clone").files([...plan.writes.keys(), ...plan.deletions]);
  const over = gitOver(plan.store, staging(plan, "new"), staging(plan, "index"));
  await putInIndex(over, plan.writes);
  await git(over, ["checkout-index", "--all"]);
}

async function swap(plan: MergePlan, undos: Undo[]): Promise<void> {
  const inCheckout = (path: Bytes): Buffer => onDisk(plan.checkout, path);
  const restore = (path: Bytes) => () => renameSync(onDisk(staging(plan, "old"), path), inCheckout(path));
  const look = (path: Bytes): Stats | undefined => lstatSync(inCheckout(path), { throwIfNoEntry: false });
  const expectUnchanged = (path: Bytes): void => {
    const [then, now] = [plan.seen.get(path), look(path)];
    const isSame = then?.ino === now?.ino && then?.mtimeMs === now?.mtimeMs && then?.size === now?.size;
    if (!isSame) throw new Error(`${toText(path)} has just been changed`);
  };

  await eachInTurn(plan.deletions, (path) => {
    expectUnchanged(path);
    unlinkSync(inCheckout(path));
    undos.push(restore(path));
  });
  const needed = foldersOf(plan.writes.keys());
  await eachInTurn([...foldersOf(plan.deletions)].toReversed(), (folder) => {
    if (needed.has(folder) || readdirSync(inCheckout(folder)).length > 0) return;
    const mode = look(folder)?.mode;
    rmdirSync(inCheckout(folder));
    undos.push(() => mkdirSync(inCheckout(folder), { mode }));
  });
  await eachInTurn(needed, (folder) => {
    if (look(folder)?.isDirectory()) return;
    mkdirSync(inCheckout(folder));
    undos.push(() => rmdirSync(inCheckout(folder)));
  });
  await eachInTurn(plan.writes, ([path, { mode }]) => {
    expectUnchanged(path);
    const [fresh, old] = [onDisk(staging(plan, "new"), path), plan.seen.get(path)];
    if (old?.isFile() && mode.startsWith("100")) chmodSync(fresh, permissions(old.mode, mode === "100755"));
    renameSync(fresh, inCheckout(path));
    undos.push(old ? restore(path) : () => unlinkSync(inCheckout(path)));
  });
}

/** Each folder comes before those inside it. */
const foldersOf = (paths: Iterable<Bytes>): Set<Bytes> => new Set([...paths].flatMap(parentsOf));

/** Git knows only whether a file is executable. Who may read it stays as the user had it. */
function permissions(old: number, executable: boolean): number {
  if (executable === Boolean(old & 0o100)) return old & 0o777;
  return executable ? (old & 0o777) | ((old & 0o444) >> 2) : old & 0o666;
}

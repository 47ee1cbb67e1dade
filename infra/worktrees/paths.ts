import { type Stats, lstatSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { type Bytes, toBytes } from "../files/byte-string.ts";

export function onDisk(folder: string, path: Bytes): Buffer {
  return Buffer.from(`${toBytes(folder)}/${path}`, "latin1");
}

/** `a/b/c` gives `a` and `a/b`. */
export function parentsOf(path: Bytes): Bytes[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** Tells whether a path is one of `paths` or lies inside one. */
export function coveredBy(paths: Iterable<Bytes>): (path: Bytes) => boolean {
  const all = new Set(paths);
  return (path) => all.size > 0 && (all.has(path) || parentsOf(path).some((parent) => all.has(parent)));
}

/** Git lists a folder that it does not enter with a slash at the end. */
export const isFolderEntry = (entry: Bytes): boolean => entry.endsWith("/");
export const withoutSlash = (entry: Bytes): Bytes => entry.replace(/\/$/, "");

export const isFileOrLink = (stats: Stats | undefined): boolean =>
  stats !== undefined && (stats.isFile() || stats.isSymbolicLink());

type Lookup = (path: Bytes) => Stats | undefined;

/** Looks paths up below `folder` without following a symlink, in the last step or in any before it. */
export function lookupIn(folder: string): Lookup {
  const isFolder = new Map<Bytes, boolean>();
  const lstat: Lookup = (path) => lstatSync(onDisk(folder, path), { throwIfNoEntry: false });
  const entered = (parent: Bytes): boolean => {
    if (!isFolder.has(parent)) isFolder.set(parent, lstat(parent)?.isDirectory() === true);
    return isFolder.get(parent) === true;
  };
  return (path) => (parentsOf(path).every(entered) ? lstat(path) : undefined);
}

const SLICE_MS = 10;

/** For thousands of small file operations, which are far cheaper when synchronous: lets other work in between. */
export async function eachInTurn<Item>(items: Iterable<Item>, visit: (item: Item) => unknown): Promise<void> {
  let sliceEnd = performance.now() + SLICE_MS;
  for (const item of items) {
    await visit(item);
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    sliceEnd = performance.now() + SLICE_MS;
  }
}

/** The first few of a list, for a message. */
export function inBrief(items: readonly string[]): string {
  const shown = items.slice(0, 10).join(", ");
  return items.length > 10 ? `${shown} and ${items.length - 10} more` : shown;
}

import { posix } from "node:path";
import { ANY } from "./words.ts";

const MAX_PATH_CHARS = 4096;

/** An absolute path, whose end may be unknown: what follows an unknown piece cannot be told either. */
export function resolveIn(cwd: string, path: string): string {
  if (path.startsWith(ANY) || cwd.length + path.length > MAX_PATH_CHARS) return ANY;
  const [known = "", ...unknown] = (path.startsWith("/") ? path : `${cwd}/${path}`).split(ANY);
  if (unknown.length === 0) return posix.resolve("/", known);
  return known === "" ? ANY : posix.normalize(known) + ANY;
}

export const isWithin = (path: string, folder: string): boolean => `${path}/`.startsWith(posix.join(folder, "/"));

export type Place = "root" | "private" | "outside" | "unknown";

/** Where a path from `resolveIn` lies. */
export function placeOf(path: string, root: string, privateFolders: readonly string[]): Place {
  if (path.endsWith(ANY)) {
    const folder = path.slice(0, path.lastIndexOf("/") + 1);
    const mayBeInside = [root, ...privateFolders].some((own) => isWithin(folder, own) || `${own}/`.startsWith(folder));
    return mayBeInside ? "unknown" : "outside";
  }
  if (isWithin(path, root)) return "root";
  return privateFolders.some((folder) => isWithin(path, folder)) ? "private" : "outside";
}

import { readlink, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { StintError } from "../../schemas/errors.ts";

const MAX_LINKS = 40;

/** Undefined when the operation fails because there is no such file. */
export function orMissing<Value>(operation: Promise<Value>): Promise<Value | undefined> {
  return operation.catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") return undefined;
    throw error;
  });
}

export const isWithin = (path: string, folder: string): boolean => join(path, sep).startsWith(join(folder, sep));

/** Unlike `resolve`, it keeps `..`, which after a symlink means the parent of the link's target. */
export const startingAt = (folder: string, path: string): string => (isAbsolute(path) ? path : folder + sep + path);

/** Like `realpath`, but for a missing file or a dangling symlink it gives where a write would land. */
export async function realPathOf(path: string, budget = { links: MAX_LINKS }): Promise<string> {
  const real = await orMissing(realpath(path));
  if (real !== undefined) return real;
  const folder = await realPathOf(dirname(path), budget);
  const entry = join(folder, basename(path));
  const target = await readlink(entry).catch(() => undefined);
  if (target === undefined) return entry;
  if (--budget.links < 0) throw new StintError("invalid", "symlink_loop", `${path} is a loop of symlinks. Remove it.`);
  return realPathOf(startingAt(folder, target), budget);
}

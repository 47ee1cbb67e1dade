import { readlink, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { StintError } from "../../../../schemas/errors.ts";
import type { CallContext } from "../tool.ts";

const MAX_LINKS = 40;

type Roots = Pick<CallContext, "root" | "workdir" | "scratchDir">;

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

/** The real path of what a file tool is asked to touch, which need not exist. Throws if it is outside the roots. */
export async function resolveInside(path: string, { workdir, root = workdir, scratchDir }: Roots): Promise<string> {
  const [real, realRoot] = await Promise.all([realPathOf(startingAt(workdir, path)), realPathOf(root)]);
  if (isWithin(real, realRoot) || isWithin(real, await realPathOf(scratchDir))) return real;
  const message = `${path} leads outside the working folder. Use a path in ${root} or in ${scratchDir}.`;
  throw new StintError("forbidden", "outside_root", message);
}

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

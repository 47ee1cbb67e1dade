import { readlink, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { StintError } from "../../../../schemas/errors.ts";
import type { CallContext } from "../tool.ts";

const MAX_LINKS = 40;

type Roots = Pick<CallContext, "workdir" | "scratchDir">;

export const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === "ENOENT";

export const isWithin = (path: string, folder: string): boolean => join(path, sep).startsWith(join(folder, sep));

/** Unlike `resolve`, it keeps `..`, which after a symlink means the parent of the link's target. */
export const startingAt = (folder: string, path: string): string => (isAbsolute(path) ? path : folder + sep + path);

/** The real path of what a file tool is asked to touch, which need not exist. Throws if it is outside the roots. */
export async function resolveInside(path: string, { workdir, scratchDir }: Roots): Promise<string> {
  const [real, root] = await Promise.all([realPathOf(startingAt(workdir, path)), realPathOf(workdir)]);
  if (isWithin(real, root) || isWithin(real, await realPathOf(scratchDir))) return real;
  const message = `${path} leads outside the working folder. Use a path in ${workdir} or in ${scratchDir}.`;
  throw new StintError("forbidden", "outside_root", message);
}

/** Like `realpath`, but for a missing file or a dangling symlink it gives where a write would land. */
async function realPathOf(path: string, budget = { links: MAX_LINKS }): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (!isMissing(error) || budget.links < 0) throw error;
  }
  const folder = await realPathOf(dirname(path), budget);
  const entry = join(folder, basename(path));
  const target = await readlink(entry).catch(() => undefined);
  if (target === undefined) return entry;
  budget.links--;
  return realPathOf(startingAt(folder, target), budget);
}

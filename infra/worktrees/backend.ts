import { constants } from "node:fs";
import { copyFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { StintError } from "../../schemas/errors.ts";
import type { WorktreeSettings } from "../../schemas/settings/isolation.ts";
import type { WorktreeBackend } from "../../schemas/worktree.ts";
import type { Checkout } from "../git/checkout.ts";

/** Tries a reflink from each checkout into `scratch`, since it takes one file system and one that can do it. */
export async function chooseBackend(
  wanted: WorktreeSettings["backend"],
  checkouts: readonly Checkout[],
  scratch: string,
): Promise<WorktreeBackend> {
  if (wanted === "clone") return "clone";
  const [own, probe] = [join(scratch, "sample"), join(scratch, "probe")];
  await writeFile(own, "sample");
  const samples = await Promise.all(checkouts.filter(({ bare }) => !bare).map(sampleIn));
  try {
    for (const sample of [...samples, own]) {
      await copyFile(sample, probe, constants.COPYFILE_FICLONE_FORCE);
      await rm(probe);
    }
    return "reflink";
  } catch (cause) {
    if (wanted !== "reflink") return "clone";
    const message =
      `worktrees.backend is reflink, but a reflink copy failed (${(cause as NodeJS.ErrnoException).code}). ` +
      "Keep the repositories and STINT_HOME on one XFS or btrfs file system, or set the backend to auto.";
    throw new StintError("invalid", "reflink_unsupported", message, { cause });
  }
}

async function sampleIn({ top, commonDir }: Checkout): Promise<string> {
  const gitFile = join(top, ".git");
  return (await stat(gitFile).catch(() => undefined))?.isFile() ? gitFile : join(commonDir, "HEAD");
}

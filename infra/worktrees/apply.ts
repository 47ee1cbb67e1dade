import { messageOf, StintError } from "../../schemas/errors.ts";
import type { FileChange } from "../../schemas/worktree.ts";
import { type Bytes, toText } from "../files/byte-string.ts";
import { sealedGit } from "../git/run.ts";
import { destinationOf, type Destinations, oneAtATime } from "./destination.ts";
import { isLoose, openManifest, prefixOf, storeFolder, writeManifest } from "./manifest.ts";
import { type MergePlan, planMerge } from "./merge.ts";
import { inBrief } from "./paths.ts";
import { snapshot } from "./snapshot.ts";
import { changedPaths } from "./store.ts";
import { writeCheckouts } from "./write-checkout.ts";

export type Applied = {
  /** What has changed in the checkouts. Empty when they had the work already. */
  files: FileChange[];
  /** Files that lie in the root beside the repositories, and so have no checkout to go to. */
  leftBehind: string[];
};

class MergeConflict extends StintError {
  readonly paths: string[];

  constructor(paths: string[]) {
    const message = `The work conflicts with your checkout in ${inBrief(paths)}. Nothing was changed. Apply it with --branch, and merge that.`;
    super("conflict", "apply_conflict", message);
    this.paths = paths;
  }
}

/**
 * Merges the work into the files of the source checkouts, all of it or, on a `MergeConflict` or any other failure,
 * none. Their index and history stay as they are.
 */
export function applyWorktree(dir: string, options: { into?: Destinations } = {}): Promise<Applied> {
  return oneAtATime(async () => {
    const opened = await openManifest(dir);
    const plans: (MergePlan & { prefix: string })[] = [];
    let leftBehind: string[] = [];
    for (const part of opened.parts) {
      const store = storeFolder(opened.dir, part.store);
      const { tree, head } = await snapshot(opened.dir, part);
      if (tree === part.start && tree === (part.applied ?? tree)) continue;
      if (isLoose(part) && opened.repositories.length > 0) {
        leftBehind = (await changedPaths(sealedGit(store), part.start, tree)).map(toText);
        continue;
      }
      const checkout = await destinationOf(opened, part, options.into);
      if (checkout.bare) {
        const message = `${checkout.top} is a bare repository and has no files to merge into. Apply with --branch.`;
        throw new StintError("invalid", "no_destination", message);
      }
      plans.push({ ...(await planMerge(store, part, tree, checkout.top)), prefix: prefixOf(opened, part) });
      part.applied = tree;
      part.saved.push(tree, ...(head ? [head] : []));
    }

    const conflicts = plans.flatMap((plan) => plan.conflicts.map((path) => plan.prefix + toText(path)));
    if (conflicts.length > 0) throw new MergeConflict(conflicts);
    await writeCheckouts(plans.filter(({ writes, deletions }) => writes.size + deletions.size > 0)).catch((cause) => {
      const message = `Cannot write to your checkout (${messageOf(cause)}). Put that right, and apply again.`;
      throw new StintError("unavailable", "apply_failed", message, { cause });
    });
    await writeManifest(opened.dir, opened);
    return { files: plans.flatMap((plan) => changesOf(plan, plan.prefix)), leftBehind };
  });
}

function changesOf({ writes, deletions, seen }: MergePlan, prefix: string): FileChange[] {
  const statusOf = (path: Bytes): FileChange["status"] => {
    if (deletions.has(path)) return "deleted";
    return seen.has(path) ? "modified" : "added";
  };
  return [...writes.keys(), ...deletions]
    .toSorted()
    .map((path) => ({ path: prefix + toText(path), status: statusOf(path) }));
}

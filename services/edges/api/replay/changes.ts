import { diffParts } from "../../../../infra/worktrees/diff.ts";
import { readManifest } from "../../../../infra/worktrees/manifest.ts";
import type { Moment } from "../../../../machines/replay/moment.ts";
import { hasCheckpoints } from "../../../../machines/run/checkpoints.ts";
import { requestIn } from "../../../../machines/run/context.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { TurnDetail } from "../../../../schemas/replay.ts";

const MAX_PATCH_BYTES = 2 ** 20;

/** What differs between the checkpoints before and after a turn. */
export async function changesIn({ after, filesBefore, filesAfter }: Moment): Promise<TurnDetail["changes"]> {
  const run = after.run.context;
  if (!hasCheckpoints(run)) return { unknown: "A run in place or on an outside adapter has no checkpoints." };
  if (!filesBefore || !filesAfter)
    return { unknown: "The turn has not finished, or a checkpoint around it is missing." };
  try {
    const { files, patch } = await diffParts(
      await readManifest(requestIn(run).place.path),
      async ({ store, start }) => [filesBefore[store]?.tree ?? start, filesAfter[store]?.tree ?? start],
    );
    return { files, patch: patch.toString("utf8", 0, MAX_PATCH_BYTES), patchIsCut: patch.length > MAX_PATCH_BYTES };
  } catch (error) {
    if (error instanceof StintError) return { unknown: error.message };
    throw error;
  }
}

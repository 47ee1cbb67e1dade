import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { changedSinceCheckpoint, writtenSince } from "../../../../infra/worktrees/changes-since.ts";
import { takeCheckpoint } from "../../../../infra/worktrees/checkpoint.ts";
import type { ExistingSpace } from "../../../../machines/space/dispatch.ts";
import { describeHandBack, handBack, takeOver } from "../../../../machines/space/take-over.ts";
import type { SpaceView } from "../../../../schemas/api/spaces.ts";
import type { FileChange } from "../../../../schemas/worktree.ts";
import { changeSpace, findSpace } from "../queries/find-space.ts";

export async function takeSpaceOver(platform: Platform, spaceId: string, by: string): Promise<SpaceView> {
  const { workspace, place } = await findSpace(platform, spaceId);
  const since = new Date().toISOString();
  // A person must be able to hold the agents even when the files cannot be read from here.
  const checkpoint = place.kind === "copy" ? await takeCheckpoint(place.path).catch(() => undefined) : undefined;
  const act = { spaceId, by, since, checkpoint, commandId: newId("cmd") };
  return changeSpace(platform, workspace, spaceId, (space) => takeOver(space, act));
}

export async function handSpaceBack(
  platform: Platform,
  spaceId: string,
  { by, note }: { by: string; note?: string },
): Promise<{ space: SpaceView; told: string }> {
  const held = await findSpace(platform, spaceId);
  const changes = await changesIn(held).catch(() => undefined);
  const act = { spaceId, by, note, changes, commandId: newId("cmd"), at: new Date().toISOString() };
  const space = await changeSpace(platform, held.workspace, spaceId, (now) => handBack(now, act));
  return { space, told: describeHandBack(act) };
}

async function changesIn({ place, heldBy }: ExistingSpace): Promise<FileChange[] | undefined> {
  if (!heldBy) return undefined;
  if (place.kind === "copy") return heldBy.checkpoint && changedSinceCheckpoint(place.path, heldBy.checkpoint);
  const written = await writtenSince(place.path, Date.parse(heldBy.since));
  // Finding none does not show that none was deleted.
  return written.length > 0 ? written : undefined;
}

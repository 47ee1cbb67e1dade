import type { Platform } from "../../../../infra/platform.ts";
import { checkUsable } from "../../../../machines/space/dispatch.ts";
import type { SpaceCreated } from "../../../../machines/space/post.ts";
import type { Space } from "../../../../machines/space/state.ts";
import { offerSettings, type Workspace, workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { PlaceWish } from "../../../../schemas/api/place.ts";
import type { FromWorkspace } from "../../../../schemas/api/workspace.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { Ask } from "../../../../schemas/events/work.ts";
import { copyFor, placeFor } from "../../../common/places.ts";

/** Records what is harmless in the caller's stint.yaml, and gives the workspace as it then is. */
export function syncWorkspace({ entities, isShared }: Platform, request: FromWorkspace): Promise<Workspace> {
  const { workspace, workspaceSettings: settings, workspaceFolder: folder } = request;
  return entities.update(workspaceEntity, workspace, { workspace, correlationId: workspace }, (now) =>
    settings && !isShared ? offerSettings(now, workspace, { settings, folder }) : [],
  );
}

/**
 * Checks a space that exists, or gives the event that makes a new one. Its copy is made before the caller is
 * answered, so that it holds the files as they were when the caller asked.
 */
export async function openSpace(
  platform: Platform,
  request: PlaceWish & Pick<Ask, "git"> & { workspace: string; spaceId: string },
  workspace: Workspace,
  existing: Space | undefined,
): Promise<SpaceCreated | undefined> {
  const { spaceId } = request;
  if (existing) {
    checkUsable(existing, spaceId, request.workspace);
    if (request.inPlace && existing.place?.kind === "copy") {
      throw new StintError(
        "invalid",
        "place_fixed",
        `The space ${spaceId} works in its own copy. Leave out --in-place, or start a new space.`,
      );
    }
    if (request.repositories || request.pullRequest) {
      const message = `The space ${spaceId} has its repositories already. Leave out --repos and --pr, or start a new space.`;
      throw new StintError("invalid", "place_fixed", message);
    }
    return undefined;
  }
  const place = await placeFor(platform.home, spaceId, workspace, request);
  if (place.kind === "copy") await copyFor(platform, place, request.git);
  return { type: "space.created", data: { workspace: request.workspace, place } };
}

import type { Platform } from "../../../../infra/platform.ts";
import { keysInUse } from "../../../../machines/space/keys.ts";
import { type Post, postMessage } from "../../../../machines/space/post.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import type { Space } from "../../../../machines/space/state.ts";
import type { StartRun } from "../../../../schemas/api/runs.ts";
import { startGoal } from "../../../common/goals.ts";
import { withKey, keyOfCaller } from "../../../common/sponsors.ts";

/** Stores a message with its caller's key, and starts the goal that it asks for. */
export async function storePost(
  platform: Platform,
  post: Post,
  request: Pick<StartRun, "credentials">,
): Promise<Space> {
  const { workspace, order, message, goal } = post;
  const origin = { workspace, correlationId: order.runId };
  const { space, credentialRef } = await withKey(
    platform,
    keyOfCaller(platform, request.credentials),
    async (ref) => ({
      credentialRef: ref,
      space: await platform.entities.update(spaceEntity, message.spaceId, origin, (now) => postMessage(now, post, ref)),
    }),
    (stored, ref) => goal !== undefined || keysInUse(stored.space).includes(ref),
  );
  if (goal) await startGoal(platform, { ...goal, credentialRef }, origin);
  return space;
}

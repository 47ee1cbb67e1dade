import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { keysInUse } from "../../../../machines/space/keys.ts";
import { type Post, postMessage } from "../../../../machines/space/post.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import type { Space } from "../../../../machines/space/state.ts";
import type { StartRun } from "../../../../schemas/api/runs.ts";
import { startGoal } from "../../../common/goals.ts";

/** The caller's key is kept first, since a worker may need it the moment that the message is stored. */
export async function storePost(
  platform: Platform,
  post: Post,
  request: Pick<StartRun, "credentials">,
): Promise<Space> {
  const { entities, credentials, store: nats } = platform;
  const { workspace, order, message, goal } = post;
  const keyId = newId("key");
  const credentialRef = await nats.outages.waitOut(() => credentials.keepCaller(keyId, request.credentials ?? {}));
  let space: Space | undefined;
  try {
    space = await entities.update(spaceEntity, message.spaceId, { workspace, correlationId: order.runId }, (now) =>
      postMessage(now, post, credentialRef),
    );
    if (goal) await startGoal(platform, { ...goal, credentialRef }, { workspace, correlationId: order.runId });
    return space;
  } finally {
    const isInUse = space && (goal !== undefined || keysInUse(space).includes(keyId));
    if (credentialRef && !isInUse) await nats.outages.waitOut(() => credentials.forgetCaller(credentialRef));
  }
}

import type { Platform } from "../../infra/platform.ts";
import { deriveId } from "../../machines/derive-id.ts";
import { phaseOf, runEntity } from "../../machines/run/machine.ts";
import { checkUsable, dispatch, isOrdered } from "../../machines/space/dispatch.ts";
import { inTurn, spaceEntity } from "../../machines/space/space.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { Origin } from "../../schemas/commit.ts";
import { StintError } from "../../schemas/errors.ts";
import type { NewSpaceEvent } from "../../schemas/events/space.ts";
import type { WorkRequest } from "../../schemas/events/work.ts";
import { refusedOrder, resolveOrRefuse } from "../common/orders.ts";
import { placeFor } from "../common/places.ts";

/** Turns a ticket's, a pipeline's or a goal's request into a message and an order in its space. */
export async function takeRequest(platform: Platform, request: WorkRequest, origin: Origin): Promise<void> {
  const { entities, credentials, home } = platform;
  const { runId, spaceId, title, task, askedBy, steers } = request;
  const { workspace } = origin;
  const [run, space, state] = await Promise.all([
    entities.load(runEntity, runId),
    entities.load(spaceEntity, spaceId),
    entities.load(workspaceEntity, workspace),
  ]);
  if (phaseOf(run) !== "new" || isOrdered(space, runId)) return;

  // The space forgets its copy of the key with the run, and the asker forgets the original when it likes.
  const credentialRef =
    request.credentialRef && (await credentials.copyCaller(request.credentialRef, deriveId("key", runId)));
  const messageId = deriveId("msg", runId, "request");
  const ask = { ...request, credentialRef, wake: { messageId, ...request.wake } };
  const asked = { workspace, settings: state.settings, ask, mode: space.mode };
  const refusal = refusalOf(() => space.place && checkUsable(space, spaceId, workspace));
  const order = refusal ? refusedOrder(asked, refusal) : await resolveOrRefuse(platform, asked);
  const place = space.place ?? request.place ?? (await placeFor(home, spaceId, state));

  const created: NewSpaceEvent = { type: "space.created", data: { workspace, place, title } };
  const message = { messageId, spaceId, author: { kind: "system", name: askedBy }, text: task } as const;
  await entities.update(spaceEntity, spaceId, { ...origin, correlationId: runId }, (now) =>
    isOrdered(now, runId)
      ? []
      : inTurn(
          now,
          () => [...(now.place ? [] : [created]), { type: "MessageReceived", data: message }],
          (after) => dispatch(after, order, { steers, at: new Date().toISOString() }),
        ),
  );
}

function refusalOf(check: () => unknown): StintError | undefined {
  try {
    check();
    return undefined;
  } catch (error) {
    if (error instanceof StintError) return error;
    throw error;
  }
}

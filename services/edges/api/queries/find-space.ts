import { becomesTrueWithin } from "../../../../infra/async/pause.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { openWorktree } from "../../../../infra/worktrees/manifest.ts";
import { runSummaryEntity } from "../../../../machines/run/report.ts";
import { hasEnded } from "../../../../machines/run/run-log.ts";
import { type ExistingSpace, existing } from "../../../../machines/space/dispatch.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import { allWork, currentChain, type Space, type Taker, takerOf } from "../../../../machines/space/state.ts";
import type { SpaceView } from "../../../../schemas/api/spaces.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { NewSpaceEvent } from "../../../../schemas/events/space.ts";

const HANDING_ON_MS = 5000;

/** From the journal, so it is exact and works while Postgres is down. */
export async function findSpace({ entities }: Platform, spaceId: string): Promise<ExistingSpace> {
  return existing(await entities.load(spaceEntity, spaceId), spaceId);
}

export async function viewOf(spaceId: string, state: Space): Promise<SpaceView> {
  const space = existing(state, spaceId);
  const { workspace, title, mode, checker, guardrails, isDeleted, messageCount, place, members, defaultAgent, todo } =
    space;
  const workdir =
    place.kind === "inPlace" ? place.path : (await openWorktree(place.path).catch(() => undefined))?.workdir;
  return {
    spaceId,
    workspace,
    title,
    mode,
    checker,
    guardrails,
    isDeleted,
    messageCount,
    place,
    workdir,
    members,
    defaultAgent,
    todo,
    heldBy: space.heldBy?.by,
    working: allWork(space).map((work) => ({ agent: work.order.agent.name, runId: currentChain(work) })),
    waiting: space.waiting.map(({ agent, runId }) => ({ agent: agent.name, runId })),
  };
}

/** It waits out the moment in which one run has ended and the next is not there yet. */
export async function findTaker(platform: Platform, spaceId: string, steeringId: string): Promise<Taker> {
  let taker = undefined as Taker | undefined;
  await becomesTrueWithin(HANDING_ON_MS, async () => {
    taker = takerOf(await findSpace(platform, spaceId), steeringId);
    if (!taker) return true;
    const { log } = await platform.entities.load(runSummaryEntity, taker.runId);
    return log !== undefined && (taker.isFinal || !hasEnded(log));
  });
  if (taker) return taker;
  const message = `The space ${spaceId} knows of no recent steering ${steeringId}. Find its run with stint ls.`;
  throw new StintError("notFound", "steering_not_found", message);
}

export async function changeSpace(
  { entities }: Platform,
  workspace: string,
  spaceId: string,
  decide: (space: Space) => NewSpaceEvent[],
): Promise<SpaceView> {
  return viewOf(spaceId, await entities.update(spaceEntity, spaceId, { workspace, correlationId: spaceId }, decide));
}

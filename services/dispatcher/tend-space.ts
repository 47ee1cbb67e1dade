import type { Platform } from "../../infra/platform.ts";
import { holdsBack, standingEntity } from "../../machines/agent/standing.ts";
import { handoverOf } from "../../machines/run/continuation.ts";
import { type Run, runEntity } from "../../machines/run/machine.ts";
import { dispatch } from "../../machines/space/dispatch.ts";
import { requestFor } from "../../machines/space/request.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { allWork, currentChain, type Space, type Work } from "../../machines/space/state.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { RunCommand } from "../../schemas/events/run.ts";
import { resolveOrRefuse } from "../common/orders.ts";
import { ensureRun, sendNewCommands } from "./tend-run.ts";

/** Turns calls on agents into orders, starts the ordered runs, and hands them what came while they work. */
export async function tendSpace(platform: Platform, spaceId: string, cause: Origin): Promise<void> {
  const space = await resolveAsks(platform, spaceId, cause);
  const { place } = space;
  if (!place) return;
  for (const work of allWork(space)) {
    const { order, previousRunId } = work;
    const origin = { ...cause, correlationId: order.runId };
    const [previous, standing] = await Promise.all([
      previousRunId ? lastRunOfChain(platform, previousRunId) : undefined,
      platform.entities.load(standingEntity, order.agent.id),
    ]);
    const request = requestFor(
      order,
      { workspace: cause.workspace, spaceId, place },
      previous && handoverOf(previous.context),
    );
    const commands = commandsFor(work);
    const isOutlived = currentChain(work) !== order.runId;
    const mayBeHeld = holdsBack(standing, order.automatic);
    await ensureRun(platform, request, origin, { mayBeHeld, commands: isOutlived ? [] : commands });
    if (isOutlived) await sendNewCommands(platform, currentChain(work), commands, origin);
  }
}

async function resolveAsks(platform: Platform, spaceId: string, origin: Origin): Promise<Space> {
  const { entities } = platform;
  const { workspace } = origin;
  let space = await entities.loadSince(spaceEntity, spaceId, origin.causationId);
  for (const ask of space.asks) {
    const { settings } = await entities.load(workspaceEntity, workspace);
    const order = await resolveOrRefuse(platform, { workspace, settings, ask, mode: space.mode });
    const how = { steers: ask.steers, at: new Date().toISOString() };
    space = await entities.update(spaceEntity, spaceId, origin, (now) =>
      now.asks.some(({ runId }) => runId === ask.runId) ? dispatch(now, order, how) : [],
    );
  }
  return space;
}

/** Steering goes by the id of the run that it would get if it came too late. It comes before a resume. */
function commandsFor({ steering, commands = [] }: Work): RunCommand[] {
  const messages = steering.map(({ runId, task }): RunCommand => ({
    type: "run.steered",
    data: { commandId: runId, text: task },
  }));
  return [...messages, ...commands];
}

async function lastRunOfChain(platform: Platform, runId: string): Promise<Run> {
  const run = await platform.entities.load(runEntity, runId);
  return run.context.childRunId ? lastRunOfChain(platform, run.context.childRunId) : run;
}

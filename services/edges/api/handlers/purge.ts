import { becomesTrueWithin } from "../../../../infra/async/pause.ts";
import { runLogEntity } from "../../../../machines/run/run-log.ts";
import { checkIdle } from "../../../../machines/space/delete.ts";
import { existing } from "../../../../machines/space/dispatch.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import type { PurgeOutcome, purgeRoutes } from "../../../../schemas/api/purge.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { isClosed, obstacleToPurge, orderedRunIds, requestPurge } from "../../../common/purges.ts";
import { findRun } from "../queries/find-run.ts";
import type { Call, Handlers } from "./handler.ts";

const ANSWER_MS = 25_000;
/** A run's ending takes a moment to reach its space. */
const CLOSING_MS = 2000;

export const purgeHandlers: Handlers<keyof typeof purgeRoutes> = {
  async "POST /v1/runs/{runId}/purge"({ params: { runId } }, call) {
    const { rootRunId, spaceId, endedAt } = (await findRun(call.platform, runId)).log;
    if (rootRunId !== runId) {
      const message = `${runId} works for ${rootRunId}, and goes only with it. Use: stint purge ${rootRunId}`;
      throw new StintError("invalid", "run_not_root", message);
    }
    if (endedAt) await becomesTrueWithin(CLOSING_MS, () => isClosed(call.platform, spaceId, runId));
    return purge(call, spaceId, [runId]);
  },

  async "POST /v1/spaces/{spaceId}/purge"({ params: { spaceId } }, call) {
    checkIdle(await call.platform.entities.load(spaceEntity, spaceId), spaceId);
    return purge(call, spaceId, await orderedRunIds(call.platform, spaceId));
  },
};

async function purge({ platform, signal }: Call, spaceId: string, runIds: string[]): Promise<PurgeOutcome> {
  const { entities } = platform;
  const { workspace } = existing(await entities.load(spaceEntity, spaceId), spaceId);
  for (const runId of runIds) {
    const obstacle = await obstacleToPurge(platform, runId);
    if (obstacle) throw new StintError("conflict", "run_not_ended", obstacle);
  }
  await requestPurge(platform, spaceId, runIds, { workspace, correlationId: spaceId });

  const isFinished = async (): Promise<boolean> =>
    !(await entities.load(spaceEntity, spaceId)).purging?.some((runId) => runIds.includes(runId));
  await becomesTrueWithin(ANSWER_MS, () => signal.aborted || isFinished());
  const all = await orderedRunIds(platform, spaceId);
  const laterRunIds: string[] = [];
  for (const runId of all.slice(all.indexOf(runIds[0] ?? "")))
    if (!runIds.includes(runId) && !(await entities.load(runLogEntity, runId))?.purgedAt) laterRunIds.push(runId);
  return { spaceId, runIds, isFinished: await isFinished(), laterRunIds };
}

import type { Platform } from "../../infra/platform.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { RunLog } from "../../schemas/run.ts";
import { obstacleToPurge, requestPurge, runsFrom } from "../common/purges.ts";

const DAY_MS = 86_400_000;
/** Keeps a request far below the size of a message. The rest follows at the next sweep. */
const MAX_RUNS_PER_SPACE = 1000;

/** Asks for the purge of a workspace's runs that ended more than `retention_days` ago. */
export async function purgeExpired(platform: Platform, workspace: string, nowMs: number): Promise<void> {
  const days = (await platform.entities.load(workspaceEntity, workspace)).settings.retention_days;
  if (days === undefined) return;
  const cutoff = new Date(nowMs - days * DAY_MS).toISOString();
  // The read models only name candidates. The journal decides.
  const candidates = await platform.database
    .selectFrom("stint_runs")
    .select(["run_id", "space_id"])
    .where("workspace", "=", workspace)
    .where("requested_at", "<", cutoff)
    .where("log", "like", '%"relation":"root"%')
    .where("log", "not like", '%"purgedAt":%')
    .execute();

  const isExpired = (log: RunLog | undefined): boolean =>
    log?.endedAt !== undefined && log.endedAt < cutoff && !log.purgedAt;
  const bySpace = new Map<string, string[]>();
  for (const { run_id: runId, space_id: spaceId } of candidates) {
    const runIds = bySpace.get(spaceId) ?? [];
    if (runIds.length >= MAX_RUNS_PER_SPACE || !(await runsFrom(platform, runId)).every(isExpired)) continue;
    if (!(await obstacleToPurge(platform, runId))) bySpace.set(spaceId, [...runIds, runId]);
  }
  for (const [spaceId, runIds] of bySpace)
    await requestPurge(platform, spaceId, runIds, { workspace, correlationId: spaceId });
}

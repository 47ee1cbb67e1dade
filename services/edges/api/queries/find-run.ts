import { sql } from "kysely";
import type { Platform } from "../../../../infra/platform.ts";
import { reportOn, type RunSummary, runSummaryEntity } from "../../../../machines/run/report.ts";
import type { RunReport } from "../../../../schemas/api/runs.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { RunLog } from "../../../../schemas/run.ts";
import { orderedRun } from "./ordered-run.ts";
import { queryReadModels } from "./read-models.ts";

/** From the journal, so it is exact and works while Postgres is down. */
export async function findRun(platform: Platform, runId: string): Promise<RunSummary & { log: RunLog }> {
  const summary = await platform.entities.load(runSummaryEntity, runId);
  const log = summary.log ?? (await orderedRun(platform, runId));
  if (!log) throw noSuchRun(runId);
  return { ...summary, log };
}

/** Costs the same for a run of any length. */
export async function checkRunExists(platform: Platform, runId: string): Promise<void> {
  const exists =
    (await platform.journal.workspaceOf({ kind: "run", id: runId })) ?? (await orderedRun(platform, runId));
  if (!exists) throw noSuchRun(runId);
}

export function wasPurged(runId: string): StintError {
  return new StintError(
    "conflict",
    "run_purged",
    `The run ${runId} was purged. See what is left with: stint show ${runId}`,
  );
}

function noSuchRun(runId: string): StintError {
  return new StintError("notFound", "run_not_found", `There is no run ${runId}. List the runs with stint ls.`);
}

export async function familyOf(platform: Platform, runId: string): Promise<RunLog[]> {
  const family = sql<{ log: string }>`
    with recursive ancestors as (
      select run_id, parent_id from stint_runs where run_id = ${runId}
      union select up.run_id, up.parent_id from stint_runs up join ancestors on up.run_id = ancestors.parent_id
    ), family as (
      select run_id from ancestors
      union select down.run_id from stint_runs down join family on down.parent_id = family.run_id
    ) select log from stint_runs where run_id = any(array(select run_id from family)) order by requested_at, run_id`;
  const { rows } = await queryReadModels(platform, (db) => family.execute(db));
  if (rows.length === 0) throw noSuchRun(runId);
  return rows.map(({ log }) => JSON.parse(log) as RunLog);
}

export async function reportRun(platform: Platform, runId: string): Promise<RunReport> {
  const { log, answer } = await findRun(platform, runId);
  return reportOn(log, answer, await continuationsOf(platform, log));
}

async function continuationsOf(platform: Platform, { childRunId }: RunLog): Promise<RunLog[]> {
  const child = childRunId ? (await platform.entities.load(runSummaryEntity, childRunId)).log : undefined;
  return child ? [child, ...(await continuationsOf(platform, child))] : [];
}

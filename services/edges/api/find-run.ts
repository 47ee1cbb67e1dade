import type { Platform } from "../../../infra/platform.ts";
import { reportOn, type RunSummary, runSummaryEntity } from "../../../machines/run/report.ts";
import type { RunReport } from "../../../schemas/api/runs.ts";
import { StintError } from "../../../schemas/errors.ts";
import type { RunLog } from "../../../schemas/run.ts";
import { queryReadModels } from "./read-models.ts";

/** From the journal, so it is exact and works while Postgres is down. */
export async function findRun(platform: Platform, runId: string): Promise<RunSummary & { log: RunLog }> {
  const summary = await platform.entities.load(runSummaryEntity, runId);
  const log = summary.log ?? (await orderedRun(platform, runId));
  if (!log) throw new StintError("notFound", "run_not_found", `There is no run ${runId}. List the runs with stint ls.`);
  return { ...summary, log };
}

/** A run that was accepted while no dispatcher runs has no journal yet. */
export async function orderedRun(platform: Platform, runId: string): Promise<RunLog | undefined> {
  const row = await queryReadModels(platform, (db) =>
    db.selectFrom("stint_runs").select("log").where("run_id", "=", runId).executeTakeFirst(),
  ).catch(() => undefined);
  return row && (JSON.parse(row.log) as RunLog);
}

export async function reportRun(platform: Platform, runId: string): Promise<RunReport> {
  const { log, answer } = await findRun(platform, runId);
  return reportOn(log, answer, await continuationsOf(platform, log));
}

async function continuationsOf(platform: Platform, { childRunId }: RunLog): Promise<RunLog[]> {
  const child = childRunId ? (await platform.entities.load(runSummaryEntity, childRunId)).log : undefined;
  return child ? [child, ...(await continuationsOf(platform, child))] : [];
}

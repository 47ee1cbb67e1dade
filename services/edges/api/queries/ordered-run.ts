import { LRUCache } from "lru-cache";
import type { Platform } from "../../../../infra/platform.ts";
import { deriveId } from "../../../../machines/derive-id.ts";
import type { RunLog } from "../../../../schemas/run.ts";
import { runsOrderedBy } from "../../../common/ordered-runs.ts";
import { queryReadModels } from "./read-models.ts";

/** Only a hint at where to look. A run that opens a new space needs none: that space's id comes from the run's. */
const spaceIds = new LRUCache<string, string>({ max: 10_000 });

/** For a run whose id a caller gets before the dispatcher has made it. */
export function rememberSpace(runId: string, spaceId: string): void {
  spaceIds.set(runId, spaceId);
}

/** A run that is accepted, and has no journal of its own yet. Its space comes first, since Postgres may be down. */
export async function orderedRun(platform: Platform, runId: string): Promise<RunLog | undefined> {
  return (await inItsSpace(platform, runId)) ?? inReadModels(platform, runId);
}

async function inItsSpace({ journal }: Platform, runId: string): Promise<RunLog | undefined> {
  for await (const commit of journal.read({ kind: "space", id: spaceIds.get(runId) ?? deriveId("space", runId) })) {
    const log = runsOrderedBy(commit).find((each) => each.runId === runId);
    if (log) return log;
  }
  return undefined;
}

async function inReadModels(platform: Platform, runId: string): Promise<RunLog | undefined> {
  const row = await queryReadModels(platform, (db) =>
    db.selectFrom("stint_runs").select("log").where("run_id", "=", runId).executeTakeFirst(),
  ).catch(() => undefined);
  return row && (JSON.parse(row.log) as RunLog);
}

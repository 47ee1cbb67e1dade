import type { Transaction } from "kysely";
import type { Commit } from "../../infra/journal/commit.ts";
import type { Projection } from "../../infra/postgres/projection.ts";
import { searchable } from "../../infra/postgres/schema/runs.ts";
import type { Tables } from "../../infra/postgres/tables.ts";
import { runLogEntity } from "../../machines/run/run-log.ts";
import type { RunLog } from "../../schemas/run.ts";
import { runsOrderedBy } from "../common/ordered-runs.ts";
import { commitsOf, entityIdsIn, foldInto } from "./commits.ts";

/** The run log of every run, from the moment that its space orders it. */
export const runsProjection: Projection = {
  wants: (kind, type) => kind === "run" || type === "work.opened" || type === "work.queued",
  async apply(transaction, commits) {
    const changed = await foldRuns(transaction, commits);
    const orders = commits.flatMap(runsOrderedBy).filter(({ runId }) => !changed.has(runId));
    const ordered = [...new Map(orders.map((log) => [log.runId, log])).values()];
    const rows = [...[...changed.values()].map((log) => rowOf(log, true)), ...ordered.map((log) => rowOf(log, false))];
    if (rows.length === 0) return;
    await transaction
      .insertInto("stint_runs")
      .values(rows)
      .onConflict((conflict) =>
        conflict
          .column("run_id")
          .doUpdateSet((row) => ({
            status: row.ref("excluded.status"),
            requested_at: row.ref("excluded.requested_at"),
            search_text: row.ref("excluded.search_text"),
            exists: true,
            log: row.ref("excluded.log"),
          }))
          // The order is in another partition than its run, and may be read after it.
          .where("excluded.exists", "=", true),
      )
      .execute();
  },
};

async function foldRuns(transaction: Transaction<Tables>, all: Commit[]): Promise<Map<string, RunLog>> {
  const commits = commitsOf("run", all);
  const logs = new Map<string, RunLog>();
  if (commits.length === 0) return logs;
  const rows = await transaction
    .selectFrom("stint_runs")
    .select(["run_id", "log"])
    .where("run_id", "in", entityIdsIn(commits))
    .where("exists", "=", true)
    .execute();
  for (const row of rows) logs.set(row.run_id, JSON.parse(row.log) as RunLog);
  foldInto(logs, commits, runLogEntity.evolve);
  return logs;
}

function rowOf(log: RunLog, exists: boolean): Tables["stint_runs"] {
  return {
    run_id: log.runId,
    workspace: log.workspace,
    space_id: log.spaceId,
    agent: log.agent.name,
    parent_id: log.parentRunId ?? log.retry?.parentRunId ?? null,
    search_text: searchable(`${log.runId} ${log.task}`),
    status: log.status,
    requested_at: log.requestedAt,
    exists,
    log: JSON.stringify(log),
  };
}

import { sql, type Transaction } from "kysely";
import type { Commit } from "../../infra/journal/commit.ts";
import type { Tables } from "../../infra/postgres/tables.ts";
import { stateAfter } from "../../machines/agent/presence.ts";
import type { RunEvent } from "../../schemas/events/run.ts";

type OpenRun = Tables["stint_open_runs"];
type LastEnding = Tables["stint_last_endings"];

/** A run that begins and ends within one batch never reaches the table. */
export async function trackOpenRuns(transaction: Transaction<Tables>, commits: Commit<"run">[]): Promise<void> {
  if (commits.length === 0) return;
  const runIds = [...new Set(commits.map(({ entity }) => entity.id))];
  const taken = await transaction.deleteFrom("stint_open_runs").where("run_id", "in", runIds).returningAll().execute();
  const runs = new Map<string, OpenRun | undefined>(taken.map((row) => [row.run_id, row]));
  for (const { entity, events } of commits) runs.set(entity.id, events.reduce(evolve, runs.get(entity.id)));
  const open = [...runs.values()].filter((row) => row !== undefined);
  if (open.length > 0) await transaction.insertInto("stint_open_runs").values(open).execute();
}

function evolve(row: OpenRun | undefined, event: RunEvent): OpenRun | undefined {
  const state = stateAfter(event);
  if (state === null) return undefined;
  if (state === undefined || state === row?.state) return row;
  if (event.type !== "run.requested") return row && { ...row, state, since: event.at };
  const { workspace, agent, runId, shell } = event.data;
  return shell ? undefined : { workspace, agent: agent.name, run_id: runId, state, since: event.at };
}

/** Within one millisecond a run counts as later than those that work for it, whose ids begin with its own. */
function isLater(ending: LastEnding, known: LastEnding | undefined): boolean {
  return (
    !known || ending.ended_at > known.ended_at || (ending.ended_at === known.ended_at && ending.run_id < known.run_id)
  );
}

const IS_LATER = sql<boolean>`(excluded.ended_at, stint_last_endings.run_id collate "C")
  > (stint_last_endings.ended_at, excluded.run_id collate "C")`;

export async function recordEndings(transaction: Transaction<Tables>, commits: Commit<"run">[]): Promise<void> {
  const latest = new Map<string, LastEnding>();
  for (const { type, at, data } of commits.flatMap(({ events }) => events)) {
    if (type !== "AgentRunCompleted" || data.shell) continue;
    const { workspace, agent, runId, status } = data;
    const ending = { workspace, agent: agent.name, run_id: runId, status, ended_at: at };
    if (isLater(ending, latest.get(agent.id))) latest.set(agent.id, ending);
  }
  if (latest.size === 0) return;
  await transaction
    .insertInto("stint_last_endings")
    .values([...latest.values()])
    .onConflict((conflict) =>
      conflict
        .columns(["workspace", "agent"])
        .doUpdateSet((row) => ({
          run_id: row.ref("excluded.run_id"),
          status: row.ref("excluded.status"),
          ended_at: row.ref("excluded.ended_at"),
        }))
        // An agent's runs are in several partitions, which are read at different speeds.
        .where(IS_LATER),
    )
    .execute();
}

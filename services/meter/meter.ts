import type { Transaction } from "kysely";
import type { Service } from "../../infra/async/service.ts";
import { type Commit, isCommitOf } from "../../infra/journal/commit.ts";
import type { Platform } from "../../infra/platform.ts";
import { startProjections } from "../../infra/postgres/projection.ts";
import type { Tables } from "../../infra/postgres/tables.ts";
import { evolveMetered, incrementsFor, type MeteredRun } from "../../machines/meter.ts";

type Runs = Map<string, MeteredRun | undefined>;
type Totals = Map<string, Tables["stint_meter_totals"]>;

/** Adds the journal up in Postgres, so that each event counts once however many copies run, crash or restart. */
export async function startMeter(platform: Platform): Promise<Service> {
  return startProjections("meter", platform, [{ wants: (kind) => kind === "run", apply }]);
}

async function apply(transaction: Transaction<Tables>, all: Commit[]): Promise<void> {
  const commits = all.filter((commit) => isCommitOf("run", commit)) as Commit<"run">[];
  const runs = await takeRuns(transaction, [...new Set(commits.map(({ entity }) => entity.id))]);
  const totals: Totals = new Map();
  for (const { entity, events, restates } of commits) {
    // A purged run has ended, and was counted before.
    if (restates) runs.set(entity.id, undefined);
    for (const event of restates ? [] : events) {
      const before = runs.get(entity.id);
      const after = evolveMetered(before, event);
      runs.set(entity.id, after);
      const run = before ?? after;
      for (const [name, by, own] of run ? incrementsFor(run, event) : []) {
        const labels = JSON.stringify({ ...run?.labels, ...own });
        totals.set(name + labels, { name, labels, value: (totals.get(name + labels)?.value ?? 0) + by });
      }
    }
  }
  await putRuns(transaction, runs);
  await addTotals(transaction, totals);
}

async function takeRuns(transaction: Transaction<Tables>, ids: string[]): Promise<Runs> {
  const rows = await transaction.deleteFrom("stint_meter_runs").where("run_id", "in", ids).returningAll().execute();
  return new Map(rows.map(({ run_id, labels, state }) => [run_id, { labels: JSON.parse(labels), state }]));
}

async function putRuns(transaction: Transaction<Tables>, runs: Runs): Promise<void> {
  const rows = [...runs].flatMap(([id, run]) =>
    run ? [{ run_id: id, labels: JSON.stringify(run.labels), state: run.state }] : [],
  );
  if (rows.length > 0) await transaction.insertInto("stint_meter_runs").values(rows).execute();
}

async function addTotals(transaction: Transaction<Tables>, totals: Totals): Promise<void> {
  if (totals.size === 0) return;
  // Copies at work on different partitions lock the same rows, and must do so in one order.
  const rows = [...totals].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
  await transaction
    .insertInto("stint_meter_totals")
    .values(rows)
    .onConflict((conflict) =>
      conflict
        .columns(["name", "labels"])
        .doUpdateSet((row) => ({ value: row("stint_meter_totals.value", "+", row.ref("excluded.value")) })),
    )
    .execute();
}

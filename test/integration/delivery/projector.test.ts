import { sql } from "kysely";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type { Service } from "../../../infra/async/service.ts";
import { migrate, recreateTables } from "../../../infra/postgres/migrations.ts";
import { type Projection, startProjections } from "../../../infra/postgres/projection.ts";
import { projectionProgress } from "../../../services/edges/api/queries/read-models.ts";
import { runsProjection } from "../../../services/projector/runs.ts";
import { startPglite, startPostgresCluster, type TestServer } from "../../support/servers.ts";
import { bash, TestStint } from "../../support/stint.ts";
import { count, until } from "./support.ts";

const stint = new TestStint();
let postgres: TestServer;

beforeAll(async () => {
  // Unlike the database of startPostgres, this server can be killed.
  postgres = await (process.env.STINT_TEST_DATABASE_URL ? startPostgresCluster() : startPglite());
  await stint.open({ env: { STINT_DATABASE_URL: postgres.url } });
});
afterAll(async () => {
  await stint.close();
  await postgres.stop();
});

function project(projection: Projection = runsProjection): Service {
  const service = startProjections("projector", stint.platform, [projection]);
  onTestFinished(() => service.stop());
  return service;
}

/** A row counts turns and cost, so a commit that is applied twice or never shows in it. */
async function runMany(workspace: string, runs: number) {
  const script = [bash("true"), bash("echo"), "Done."];
  const ended = await Promise.all(count(runs).map(() => stint.run(script, { workspace })));
  return ended.map(({ report }) => report.runs[0]!).sort((a, b) => a.runId.localeCompare(b.runId));
}

async function listed(workspace: string) {
  const { runs } = await stint.client.call("GET /v1/runs", { query: { workspace } });
  return runs.sort((a, b) => a.runId.localeCompare(b.runId));
}

test("three copies apply each commit once", async () => {
  for (const _ of count(3)) project();

  const logs = await runMany("copies", 12);

  await expect.poll(() => listed("copies")).toEqual(logs);
});

test("rows and checkpoint are stored together or not at all", async () => {
  let crashes = 0;
  project({
    ...runsProjection,
    async apply(transaction, commits) {
      await runsProjection.apply(transaction, commits);
      if (crashes++ < 2) await sql`select from no_such_table`.execute(transaction);
    },
  });

  const logs = await runMany("crashes", 3);

  await expect.poll(() => listed("crashes")).toEqual(logs);
  expect(await stint.platform.parking.list()).toEqual([]);
});

test("runs go on while Postgres is down, and the read models catch up afterwards", async () => {
  project();
  await postgres.kill();

  const logs = await runMany("outage", 3);
  expect(logs.map(({ status }) => status)).toEqual(["completed", "completed", "completed"]);

  await postgres.restart();
  await expect.poll(() => listed("outage")).toEqual(logs);
  expect(await stint.platform.parking.list()).toEqual([]);
});

test("a rebuild while runs go on ends with the same rows", async () => {
  project();
  const before = await runMany("before", 3);
  await expect.poll(() => listed("before")).toEqual(before);
  await stint.platform.database.updateTable("stint_runs").set({ log: "{}" }).execute();

  const [during] = await Promise.all([runMany("during", 3), stint.client.call("POST /v1/server/rebuild", {})]);

  await expect.poll(() => listed("before")).toEqual(before);
  await expect.poll(() => listed("during")).toEqual(during);
});

// PGlite runs one transaction at a time, and so cannot deadlock.
test.runIf(process.env.STINT_TEST_DATABASE_URL)("a rebuild waits for a projection's open transaction", async () => {
  const { database } = stint.platform;
  await migrate(database);
  let rebuilt: Promise<void> | undefined;

  await database.transaction().execute(async (transaction) => {
    await transaction.updateTable("stint_checkpoints").set({ seq: 0 }).execute();
    rebuilt = recreateTables(database);
    await until(async () => (await sql`select from pg_locks where not granted`.execute(database)).rows.length > 0);
    await transaction.deleteFrom("stint_tickets").execute();
  });

  await expect(rebuilt).resolves.toBeUndefined();
});

test("a commit that Postgres refuses is parked with its run's later ones, and a retry mends the row", async () => {
  let isBroken = true;
  project({
    ...runsProjection,
    async apply(transaction, commits) {
      await runsProjection.apply(transaction, commits);
      const isBad = commits.some(({ entity, origin }) => entity.kind === "run" && origin.workspace === "bad");
      if (isBroken && isBad) await sql`select 1 / 0`.execute(transaction);
    },
  });
  const { parking } = stint.platform;

  const [bad, good] = await Promise.all([runMany("bad", 1), runMany("good", 3)]);

  await expect.poll(() => listed("good")).toEqual(good);
  await until(async () => {
    const { done, total } = await projectionProgress(stint.platform);
    return done === total;
  });
  const [first, ...later] = await parking.list();
  expect(first).toMatchObject({ service: "projector", entity: `run.${bad[0]!.runId}`, error: "division by zero" });
  expect(new Set(later.map(({ error }) => error))).toEqual(new Set(["An earlier event of this entity is parked."]));

  isBroken = false;
  await stint.client.call("POST /v1/server/parked/retry", {});
  await expect.poll(() => listed("bad")).toEqual(bad);
  await expect.poll(() => listed("good")).toEqual(good);
  expect(await parking.list()).toEqual([]);
});

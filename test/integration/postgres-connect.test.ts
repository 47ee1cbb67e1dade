import { once } from "node:events";
import { sql } from "kysely";
import pg from "pg";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { findFreePort } from "../../infra/local/ports.ts";
import { silentLog } from "../../infra/log.ts";
import { connectPostgres, isPostgresOutage } from "../../infra/postgres/connect.ts";
import { startPglite, startPostgresCluster, type TestServer } from "../support/servers.ts";
import { built, runProgram } from "../support/servers/built-program.ts";

function connect(url: string) {
  const db = connectPostgres<{ notes: { text: string } }>(url, silentLog);
  onTestFinished(() => db.destroy());
  return db;
}

const failureOf = (work: Promise<unknown>) =>
  work.then(
    () => expect.unreachable(),
    (error: Error) => error,
  );

/** Runs `body` in a process of its own, with `db` and `sql` at hand. */
function inAnotherProcess(url: string, body: string) {
  const program = `
    import { sql } from "kysely";
    import { silentLog } from ${built("infra/log")};
    import { connectPostgres } from ${built("infra/postgres/connect")};
    const db = connectPostgres(process.argv[1], silentLog);
    ${body}
    await db.destroy();`;
  return runProgram(program, url, {});
}

const onRealPostgres = process.env.STINT_TEST_POSTGRES === "installed";

describe(onRealPostgres ? "on Postgres" : "on PGlite", () => {
  let server: TestServer;
  beforeAll(async () => {
    server = await (onRealPostgres ? startPostgresCluster() : startPglite());
    return () => server.stop();
  });

  test("queries from several processes get their own rows, between transactions and failures", async () => {
    const body = `
      const echo = async (on, value) => (await sql\`select \${value}::text as value, \${sql.lit(value)} as literal\`.execute(on)).rows[0];
      let right = 0;
      await Promise.all([0, 1, 2].map(async (lane) => {
        for (let turn = 0; turn < 30; turn++) {
          const value = [process.pid, lane, turn].join("-");
          if (turn % 10 === 0) await sql\`select 1 / \${0}::int\`.execute(db).catch(() => {});
          const row = await (lane === 0 ? db.transaction().execute((tx) => echo(tx, value)) : echo(db, value));
          if (row.value === value && row.literal === value) right++;
        }
      }));
      console.log(right);`;
    const results = await Promise.all([1, 2, 3].map(() => inAnotherProcess(server.url, body)));
    expect(results.map(({ stdout }) => stdout)).toEqual(["90", "90", "90"]);
  });

  test("a transaction stays one: its rollback undoes all of it and nothing else", async () => {
    const db = connect(server.url);
    await db.schema.createTable("notes").addColumn("text", "text").execute();
    await db.insertInto("notes").values({ text: "kept" }).execute();

    const tx = await db.startTransaction().setIsolationLevel("serializable").execute();
    const marked = await tx.savepoint("mark").execute();
    await marked.rollbackToSavepoint("mark").execute();
    await tx.insertInto("notes").values({ text: "undone" }).execute();
    await tx.rollback().execute();

    expect(await db.selectFrom("notes").selectAll().execute()).toEqual([{ text: "kept" }]);
  });

  test("a process that dies in a transaction holds nobody up", async () => {
    const body = `await db.transaction().execute(async (tx) => {
      await sql\`create table abandoned (id int)\`.execute(tx);
      process.kill(process.pid, "SIGKILL");
    });`;
    await expect(inAnotherProcess(server.url, body)).rejects.toMatchObject({ signal: "SIGKILL" });

    const { rows } = await sql`select to_regclass('abandoned') as name`.execute(connect(server.url));
    expect(rows).toEqual([{ name: null }]);
  });

  test("a client that vanishes half-way through a failing query holds nobody up", async () => {
    const client = new pg.Client(server.url).on("error", () => {});
    await client.connect();
    await client.query("begin");
    client.connection.parse({ name: "", text: "selekt", types: [] }, false);
    await once(client.connection, "errorMessage");
    client.connection.stream.destroy();

    expect((await sql`select 1 as one`.execute(connect(server.url))).rows).toEqual([{ one: 1 }]);
  });

  test("a fault in a query or its data is no outage", async () => {
    const db = connect(server.url);
    const circular: Record<string, unknown> = {};
    circular.self = circular;
    for (const query of [sql`selekt`, sql`select ${"\0"}::text`, sql`select ${circular}::jsonb`]) {
      expect(isPostgresOutage(await failureOf(query.execute(db)))).toBe(false);
    }
    expect((await sql`select ${1}::int as one`.execute(db)).rows).toEqual([{ one: 1 }]);
  });

  test.runIf(onRealPostgres)("a wrong password is refused in one line, and is no outage", async () => {
    const url = new URL(server.url);
    url.password = "hunter2";
    const error = await failureOf(sql`select 1`.execute(connect(url.href)));
    expect(error).toMatchObject({ code: "postgres_refused", message: expect.not.stringContaining("hunter2") });
  });

  test("a crash is an outage, for idle and busy connections alike, and the same pool recovers", async () => {
    const db = connect(server.url);
    await Promise.all([sql`select 1`.execute(db), sql`select 2`.execute(db)]);

    const interrupted = db.transaction().execute(async (tx) => {
      await server.kill();
      await sql`select 1`.execute(tx);
    });
    expect(isPostgresOutage(await failureOf(interrupted))).toBe(true);
    expect(isPostgresOutage(await failureOf(sql`select 1`.execute(db)))).toBe(true);

    await server.restart();
    await vi.waitFor(() => sql`select 1`.execute(db));
  });
});

test("an absent server is an outage at the first query, also when wrapped in another error", async () => {
  const db = connect(`postgres://stint:hunter2@localhost:${await findFreePort()}/stint`);
  const error = await failureOf(sql`select 1`.execute(db));
  expect(error.message).toMatch(/^Postgres is not available \(connect ECONNREFUSED/);
  expect(isPostgresOutage(new Error("projection failed", { cause: error }))).toBe(true);
});

test.each(["localhost:5432", "mysql://localhost/stint", "postgres://stint:hun/ter@localhost/stint"])(
  "%s is refused as an address",
  (url) => expect(() => connectPostgres(url, silentLog)).toThrow(/^STINT_DATABASE_URL is not a Postgres address/),
);

test("PGlite drops its old log and dead rows while it runs", async () => {
  const server = await startPglite();
  onTestFinished(() => server.stop());
  const db = connect(server.url);
  const numberOf = async (query: string) =>
    (await sql<{ n: number }>`select (${sql.raw(query)})::int n`.execute(db)).rows[0]!.n;
  const oldestLogFile = () => numberOf("select min(segment_number) from pg_ls_waldir(), pg_split_walfile_name(name)");
  const before = await oldestLogFile();
  await sql`create table notes as select 'note' as text from generate_series(1, 10000)`.execute(db);
  for (let files = 0; files < 10; files++) {
    await db.deleteFrom("notes").execute();
    await sql`select pg_logical_emit_message(true, 'test', ''), pg_switch_wal()`.execute(db);
  }

  await expect.poll(oldestLogFile).toBeGreaterThan(before);
  expect(await numberOf("pg_relation_size('notes')")).toBe(0);
});

import { Kysely, PostgresDialect, type PostgresPoolClient } from "kysely";
import pg from "pg";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { readNamedFile } from "../files/named-file.ts";
import type { Log } from "../log.ts";

/**
 * A pool that connects on first use. While Postgres is away, queries fail with an error that `isPostgresOutage`
 * recognises. On PGlite a transaction holds up every other connection: keep it short, and query only through it.
 */
export function connectPostgres<Schema>(url: string, log: Log): Kysely<Schema> {
  const { searchParams } = parsePostgresUrl(url);
  const isPglite = searchParams.has("pglite");
  // `pg` reads them for each connection, and a wrong path would only show in the first query.
  for (const [name, path] of searchParams)
    if (/^ssl(rootcert|cert|key)$/.test(name)) readNamedFile(`${name} in STINT_DATABASE_URL`, path);
  const pool = new pg.Pool({
    connectionString: url,
    application_name: "stint",
    connectionTimeoutMillis: 10_000,
    // A frozen server would otherwise hold a query for ever.
    query_timeout: 120_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  });
  // An `error` event without a listener ends the process, and the pool listens only to clients that are idle.
  const onLost = (error: Error): void => log.debug({ reason: error.message }, "lost a Postgres connection");
  pool.on("error", onLost).on("connect", (client) => client.on("error", onLost));

  async function connect(): Promise<PostgresPoolClient> {
    const client = await pool.connect().catch((cause: unknown) => {
      throw connectionFailure(cause);
    });
    let isBroken = false;
    const query: Query = (text, values) =>
      client.query(text, values).catch((error: unknown) => {
        if (!isLostConnection(error)) throw error;
        isBroken = true;
        throw outage(error);
      });
    return {
      // The cursor overload is left out: streaming needs `pg-cursor`, which Stint does not use.
      query: (isPglite ? alwaysInTransaction(query) : query) as unknown as PostgresPoolClient["query"],
      release: () => client.release(isBroken),
    };
  }

  return new Kysely<Schema>({
    dialect: new PostgresDialect({ pool: { connect, end: () => pool.end(), options: pool.options } }),
  });
}

/** Whether the same work may succeed later unchanged, as opposed to a fault in the query, its data or the settings. */
export function isPostgresOutage(error: unknown): boolean {
  if (error instanceof StintError && error.code === "postgres_unavailable") return true;
  return error instanceof Error && isPostgresOutage(error.cause);
}

type Query = (text: string, values?: unknown[]) => Promise<unknown>;

/**
 * PGlite is one session that all connections share. Its socket server interleaves their protocol messages, so one
 * query can get another's rows, except while a transaction is open.
 */
function alwaysInTransaction(query: Query): Query {
  let callerHasOne = false;
  return async (text, values) => {
    if (/^(begin|start transaction)\b/i.test(text)) callerHasOne = true;
    if (callerHasOne) {
      callerHasOne = !/^(commit|rollback)$/i.test(text);
      return query(text, values);
    }
    await query("begin");
    // After a failed query, Postgres takes `commit` as a rollback.
    return query(text, values).finally(() => query("commit"));
  };
}

function parsePostgresUrl(url: string): URL {
  // A URL for a socket may have a user and no host, which `pg` takes and `URL` does not.
  const parsed = URL.parse(url.replace("@/", "@localhost/"));
  if (parsed && /^postgres(ql)?:$/.test(parsed.protocol)) return parsed;
  throw new StintError(
    "invalid",
    "postgres_url_invalid",
    "STINT_DATABASE_URL is not a Postgres address. Write postgres://user:password@host:5432/database, " +
      "with special characters in the password percent-encoded.",
  );
}

/** SQLSTATEs for a broken connection, exhausted resources, a shutdown or start-up, an I/O error, and a standby. */
const SERVER_TROUBLE = /^(08(?!P01)|53|57P|58030|25P03|25006)/;

function isLostConnection(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return SERVER_TROUBLE.test(error.code ?? "");
  // `pg` gives its own failures no code.
  const isFromPg = /^(Connection terminated|Query read timeout|Client .* not queryable)/.test(messageOf(error));
  return isFromPg || (error instanceof Error && "syscall" in error);
}

function connectionFailure(cause: unknown): StintError {
  const isRefusal =
    cause instanceof pg.DatabaseError ? !isLostConnection(cause) : /SASL|SSL|certificate/.test(messageOf(cause));
  if (!isRefusal) return outage(cause);
  const message = `Postgres refused the connection (${messageOf(cause)}). Correct STINT_DATABASE_URL.`;
  return new StintError("invalid", "postgres_refused", message, { cause });
}

function outage(cause: unknown): StintError {
  // A host with several addresses fails with one error for each, under an empty message.
  const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
  const message = `Postgres is not available (${reason}). Runs go on without it; try again once it is back.`;
  return new StintError("unavailable", "postgres_unavailable", message, { cause });
}

import { becomesTrueWithin } from "../../../../infra/async/pause.ts";
import { journalEnds } from "../../../../infra/nats/lag.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { readCheckpoints } from "../../../../infra/postgres/checkpoints.ts";
import { isPostgresOutage } from "../../../../infra/postgres/connect.ts";
import type { Database } from "../../../../infra/postgres/tables.ts";
import type { Progress } from "../../../../schemas/api/server.ts";
import { messageOf, StintError } from "../../../../schemas/errors.ts";

/** Long enough for the embedded database's first start. */
const START_UP_MS = 25_000;
const OUTAGE_MS = 1000;
/** A database that has just started, on a busy host, takes seconds over its first rows. */
const CATCH_UP_MS = 5000;
const UNDEFINED_TABLE = "42P01";

export async function projectionProgress(platform: Platform, ends?: number[], reader = "projector"): Promise<Progress> {
  ends ??= await journalEnds(platform.store);
  const positions = await readCheckpoints(platform.database, reader, platform.store.id);
  const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);
  return { done: sum(ends.map((end, partition) => Math.min(end, positions.get(partition) ?? 0))), total: sum(ends) };
}

/** Of the two services that fill tables, the one that is further behind. */
export async function rebuildProgress(platform: Platform): Promise<Progress> {
  const ends = await journalEnds(platform.store);
  const projector = await projectionProgress(platform, ends);
  const roster = await projectionProgress(platform, ends, "presence-roster");
  return roster.done < projector.done ? roster : projector;
}

/** Waits a little for a database that is starting, and then says plainly that it is down. */
export async function whenReachable<Result>(platform: Platform, query: () => Promise<Result>): Promise<Result> {
  const outageEnd = performance.now() + OUTAGE_MS;
  let outcome = undefined as { result: Result } | { error: unknown } | undefined;
  await becomesTrueWithin(Math.max(OUTAGE_MS, START_UP_MS - performance.now()), async () => {
    outcome = await query().then(
      (result) => ({ result }),
      (error: unknown) => {
        if (!isPostgresOutage(error) && (error as { code?: string }).code !== UNDEFINED_TABLE) throw error;
        return { error };
      },
    );
    if ("result" in outcome) return true;
    // Any database gets its tables at start-up, but only the embedded one is itself still starting then.
    return !platform.isDatabaseEmbedded && isPostgresOutage(outcome.error) && performance.now() > outageEnd;
  });
  if (outcome && "result" in outcome) return outcome.result;
  throw new StintError(
    "unavailable",
    "postgres_unavailable",
    `The read models cannot be reached (${messageOf(outcome?.error)}). Runs go on, and stint show works. ` +
      "Start Postgres and the projector, or correct STINT_DATABASE_URL.",
  );
}

/** Gives the projector a moment to catch up first, so that callers see what they have just done. */
export async function queryReadModels<Result>(
  platform: Platform,
  query: (db: Database) => Promise<Result>,
  reader?: string,
): Promise<Result> {
  const ends = await journalEnds(platform.store);
  return whenReachable(platform, async () => {
    await becomesTrueWithin(CATCH_UP_MS, async () => {
      const { done, total } = await projectionProgress(platform, ends, reader);
      return done === total;
    });
    return query(platform.database);
  });
}

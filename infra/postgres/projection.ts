import { sql, type Transaction } from "kysely";
import pg from "pg";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { Lanes } from "../async/lanes.ts";
import { Pace } from "../async/pace.ts";
import { pause } from "../async/pause.ts";
import { keepRunning, type Service } from "../async/service.ts";
import type { Commit } from "../journal/commit.ts";
import { deliveryOf, MAX_BATCH_COMMITS, type TailBatch, tailJournal, type TailRequest } from "../journal/tail.ts";
import { partitionsOf } from "../nats/store.ts";
import type { Platform } from "../platform.ts";
import { isPostgresOutage } from "./connect.ts";
import { migrate, recreateTables } from "./migrations.ts";
import type { Database, Tables } from "./tables.ts";

/** Lets commits gather, so that a busy journal costs one transaction in this time, over all partitions. */
const GATHER_MS = 40;
const WATCH_INTERVAL_MS = 1000;
const OUTAGE_DELAY_MS = 250;
/** SQLSTATEs for a row that is touched twice, holds a bad value, breaks a constraint or is too large. */
const BAD_DATA = /^(21|22|23|54)/;

/** Keeps tables in step with the journal. */
export interface Projection {
  wants: TailRequest["wants"];
  /** Gets each commit exactly once, and one entity's commits in order. */
  apply(transaction: Transaction<Tables>, commits: Commit[]): Promise<void>;
  /** Called once what `apply` wrote can be read. */
  onStored?(commits: Commit[]): void;
}

/** Runs projections under one checkpoint. It never holds up anything else: while Postgres is down, it only waits. */
export function startProjections(name: string, platform: Platform, projections: Projection[]): Service {
  const log = platform.log.child({ service: name });
  return keepRunning(log, async (stopping) => {
    try {
      await new Round(name, { ...platform, log }, projections).run(stopping);
    } catch (error) {
      if (!isPostgresOutage(error)) throw error;
      log.debug({ reason: messageOf(error) }, "waiting for Postgres");
      await pause(OUTAGE_DELAY_MS, stopping);
    }
  });
}

export async function readCheckpoints(db: Database, reader: string, storeId: string): Promise<Map<number, number>> {
  const rows = await db.selectFrom("stint_checkpoints").selectAll().where("reader", "=", reader).execute();
  if (rows.some((row) => row.store_id !== storeId)) {
    const message = "This database holds the read models of another NATS store. Use another, or run stint rebuild.";
    throw new StintError("conflict", "database_of_another_store", message);
  }
  return new Map(rows.map(({ partition, seq }) => [partition, seq]));
}

/** Reads on from the stored checkpoints for as long as nobody else moves them: another copy, or a rebuild. */
class Round {
  readonly #name: string;
  readonly #platform: Platform;
  readonly #projections: Projection[];
  readonly #over = new AbortController();
  /** One transaction at a time, since two partitions can touch the same rows. */
  readonly #turns = new Lanes();
  readonly #pace = new Pace(GATHER_MS);
  #positions = new Map<number, number>();

  constructor(name: string, platform: Platform, projections: Projection[]) {
    this.#name = name;
    this.#platform = platform;
    this.#projections = projections;
  }

  async run(stopping: AbortSignal): Promise<void> {
    const { database, store } = this.#platform;
    const partitions = partitionsOf(store);
    await migrate(database);
    await database
      .insertInto("stint_checkpoints")
      .values(partitions.map((partition) => ({ reader: this.#name, partition, store_id: store.id, seq: 0 })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    this.#positions = await readCheckpoints(database, this.#name, store.id);

    const end = (): void => this.#over.abort();
    stopping.addEventListener("abort", end);
    if (stopping.aborted) end();
    const loops = [this.#watch(), ...partitions.map((partition) => this.#follow(partition))];
    await Promise.allSettled(loops.map((loop) => loop.finally(end)));
    stopping.removeEventListener("abort", end);
    await Promise.all(loops);
  }

  async #follow(partition: number): Promise<void> {
    const { signal } = this.#over;
    const wants: TailRequest["wants"] = (...event) => this.#projections.some((each) => each.wants(...event));
    const request = { service: this.#name, partition, afterSeq: this.#positions.get(partition) ?? 0, wants };
    for await (const batch of tailJournal(this.#platform, request, signal)) {
      if (signal.aborted || !(await this.#turns.run("", () => this.#store(partition, batch)))) return;
      for (const projection of this.#projections) projection.onStored?.(batch.commits);
      if (batch.size < MAX_BATCH_COMMITS / 2) await this.#pace.nextRound(signal);
    }
  }

  /** Compares and sets the checkpoint in the same transaction as the rows, so no commit is applied twice. */
  async #store(partition: number, { commits, lastSeq }: TailBatch): Promise<boolean> {
    const stored = await this.#platform.database.transaction().execute(async (transaction) => {
      const { numUpdatedRows } = await transaction
        .updateTable("stint_checkpoints")
        .set({ seq: lastSeq })
        .where((where) => where.and({ reader: this.#name, partition, seq: this.#positions.get(partition) ?? 0 }))
        .executeTakeFirst();
      if (numUpdatedRows === 0n) return false;
      await this.#applyOrPark(transaction, commits);
      return true;
    });
    if (stored) this.#positions.set(partition, lastSeq);
    // Another copy is at work. Standing back spares both the contention.
    else await pause(WATCH_INTERVAL_MS, this.#over.signal);
    return stored;
  }

  /** The whole batch at once, unless a commit of it has to be parked. */
  async #applyOrPark(transaction: Transaction<Tables>, commits: Commit[]): Promise<void> {
    const { parking, log } = this.#platform;
    const touchesParked = commits.some((commit) => parking.holds(deliveryOf(this.#name, commit)));
    if (commits.length === 0 || (!touchesParked && !(await this.#apply(transaction, commits)))) return;
    for (const commit of commits) {
      const delivery = deliveryOf(this.#name, commit);
      if (await parking.parkIfBehind(delivery, log)) continue;
      const failure = await this.#apply(transaction, [commit]);
      await (failure ? parking.park(delivery, failure.error, log) : parking.remove(delivery));
    }
  }

  /** Applies all or nothing. Returns a failure that is the commits' fault, and throws any other. */
  async #apply(transaction: Transaction<Tables>, commits: Commit[]): Promise<{ error: unknown } | undefined> {
    await sql`savepoint commits`.execute(transaction);
    try {
      for (const projection of this.#projections) await projection.apply(transaction, commits);
      return undefined;
    } catch (error) {
      if (error instanceof pg.DatabaseError ? !BAD_DATA.test(error.code ?? "") : isPostgresOutage(error)) throw error;
      await sql`rollback to savepoint commits`.execute(transaction);
      return { error };
    }
  }

  /** Parked commits are behind the checkpoint, so only reading the journal again applies each of them exactly once. */
  async #retryParked(): Promise<void> {
    const { parking, database, log } = this.#platform;
    const retries = await parking.retriesFor(this.#name);
    for (const parked of retries) await parking.park(parked, parked.error, log);
    if (retries.length > 0) await recreateTables(database);
  }

  /** With an idle journal, nothing else would notice that the tables were emptied. */
  async #watch(): Promise<void> {
    const { database, store } = this.#platform;
    const { signal } = this.#over;
    const isUnmoved = async (): Promise<boolean> => {
      await this.#retryParked();
      const stored = await readCheckpoints(database, this.#name, store.id);
      return [...this.#positions].every(([partition, seq]) => stored.get(partition) === seq);
    };
    do await pause(WATCH_INTERVAL_MS, signal);
    while (!signal.aborted && (await this.#turns.run("", isUnmoved)));
  }
}

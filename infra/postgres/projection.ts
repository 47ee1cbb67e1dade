import { setMaxListeners } from "node:events";
import { sql, type Transaction } from "kysely";
import pg from "pg";
import { messageOf } from "../../schemas/errors.ts";
import { gathering } from "../async/gather.ts";
import { Lanes } from "../async/lanes.ts";
import { pause } from "../async/pause.ts";
import { keepRunning, type Service } from "../async/service.ts";
import type { Commit } from "../journal/commit.ts";
import { deliveryOf, type TailBatch, tailJournal, type TailRequest } from "../journal/tail.ts";
import { partitionsOf } from "../nats/store.ts";
import type { Platform } from "../platform.ts";
import { addCheckpoints, moveCheckpoints, type Positions, readCheckpoints } from "./checkpoints.ts";
import { isPostgresOutage } from "./connect.ts";
import { migrate, recreateTables } from "./migrations.ts";
import type { Tables } from "./tables.ts";

/** The rest after a transaction. The busier the journal, the more commits gather for the next. */
const REST_MS = { perCommit: 1, most: 200 };
/** Postgres takes 65,535 values in one statement. */
const MAX_TRANSACTION_COMMITS = 2000;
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

type PartitionBatch = TailBatch & { partition: number };

/** Reads on from the stored checkpoints for as long as nobody else moves them: another copy, or a rebuild. */
class Round {
  readonly #name: string;
  readonly #platform: Platform;
  readonly #projections: Projection[];
  /** Each partition's share of a transaction. */
  readonly #maxBatch: number;
  readonly #over = new AbortController();
  readonly #turns = new Lanes();
  /** One transaction serves all partitions. */
  readonly #storeTogether = gathering<PartitionBatch, boolean>((batches) => this.#storeAndRest(batches));
  #positions: Positions = new Map();

  constructor(name: string, platform: Platform, projections: Projection[]) {
    this.#name = name;
    this.#platform = platform;
    this.#projections = projections;
    this.#maxBatch = Math.ceil(MAX_TRANSACTION_COMMITS / platform.store.partitions);
    setMaxListeners(0, this.#over.signal);
  }

  async run(stopping: AbortSignal): Promise<void> {
    const { database, store } = this.#platform;
    const partitions = partitionsOf(store);
    await migrate(database);
    await addCheckpoints(database, this.#name, store.id, partitions);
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
    const afterSeq = this.#positions.get(partition) ?? 0;
    const request = { service: this.#name, partition, afterSeq, wants, maxBatch: this.#maxBatch };
    for await (const batch of tailJournal(this.#platform, request, signal)) {
      if (!(await this.#storeTogether("", { partition, ...batch }))) return;
    }
  }

  async #storeAndRest(batches: PartitionBatch[]): Promise<boolean> {
    const { signal } = this.#over;
    const commits = batches.flatMap((batch) => batch.commits);
    if (signal.aborted || !(await this.#turns.run("", () => this.#store(batches, commits)))) return false;
    for (const projection of this.#projections) projection.onStored?.(commits);
    const isBehind = batches.some(({ size }) => size >= this.#maxBatch);
    const count = batches.reduce((sum, { size }) => sum + size, 0);
    if (!isBehind) await pause(Math.min(REST_MS.perCommit * count, REST_MS.most), signal);
    return true;
  }

  /** Compares and sets the checkpoint in the same transaction as the rows, so no commit is applied twice. */
  async #store(batches: PartitionBatch[], commits: Commit[]): Promise<boolean> {
    const reached = new Map([
      ...this.#positions,
      ...batches.map(({ partition, lastSeq }) => [partition, lastSeq] as const),
    ]);
    const stored = await this.#platform.database.transaction().execute(async (transaction) => {
      if (!(await moveCheckpoints(transaction, this.#name, this.#positions, reached))) return false;
      await this.#applyOrPark(transaction, commits);
      return true;
    });
    if (stored) this.#positions = reached;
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

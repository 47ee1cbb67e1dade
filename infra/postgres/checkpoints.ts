import type { Transaction } from "kysely";
import { StintError } from "../../schemas/errors.ts";
import type { Database, Tables } from "./tables.ts";

/** How far a reader of the journal has come, by partition. */
export type Positions = ReadonlyMap<number, number>;

/** Gives a new reader its checkpoints, at the journal's start. */
export async function addCheckpoints(
  db: Database,
  reader: string,
  storeId: string,
  partitions: number[],
): Promise<void> {
  await db
    .insertInto("stint_checkpoints")
    .values(partitions.map((partition) => ({ reader, partition, store_id: storeId, seq: 0 })))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function readCheckpoints(db: Database, reader: string, storeId: string): Promise<Positions> {
  const rows = await db.selectFrom("stint_checkpoints").selectAll().where("reader", "=", reader).execute();
  if (rows.some((row) => row.store_id !== storeId)) {
    const message = "This database holds the read models of another NATS store. Use another, or run stint rebuild.";
    throw new StintError("conflict", "database_of_another_store", message);
  }
  return new Map(rows.map(({ partition, seq }) => [partition, seq]));
}

/** Moves them unless someone else has, and says whether it did. Other copies of the reader wait for the transaction. */
export async function moveCheckpoints(
  transaction: Transaction<Tables>,
  reader: string,
  from: Positions,
  to: Positions,
): Promise<boolean> {
  const rows = await transaction
    .selectFrom("stint_checkpoints")
    .selectAll()
    .where("reader", "=", reader)
    .orderBy("partition")
    .forUpdate()
    .execute();
  if (rows.length !== from.size || rows.some(({ partition, seq }) => seq !== from.get(partition))) return false;
  await transaction
    .insertInto("stint_checkpoints")
    .values(rows.map((row) => ({ ...row, seq: to.get(row.partition) ?? row.seq })))
    .onConflict((conflict) =>
      conflict.columns(["reader", "partition"]).doUpdateSet((row) => ({ seq: row.ref("excluded.seq") })),
    )
    .execute();
  return true;
}

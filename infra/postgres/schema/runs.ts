import { type Kysely, sql } from "kysely";
import type { Migration } from "kysely/migration";
import { dropTables } from "./drop-tables.ts";

export interface RunsTables {
  stint_checkpoints: { reader: string; partition: number; store_id: string; seq: number };
  stint_runs: {
    run_id: string;
    workspace: string;
    space_id: string;
    agent: string;
    /** The run that it continues, works for or retries. */
    parent_id: string | null;
    search_text: string;
    status: string;
    requested_at: string;
    /** False while only the space's order for the run is known. */
    exists: boolean;
    /** A RunLog as JSON text. Unlike jsonb, that can hold a NUL or half a surrogate pair. */
    log: string;
  };
}

/** Postgres holds no NUL, and its own lower() depends on the database's locale. */
export function searchable(text: string): string {
  return text.toLowerCase().replace(/[\0\s]+/g, " ");
}

export const runsMigration: Migration = {
  async up(db: Kysely<unknown>) {
    await db.schema
      .createTable("stint_checkpoints")
      .addColumn("reader", "text")
      .addColumn("partition", "integer")
      .addColumn("store_id", "text", (column) => column.notNull())
      // Exact up to 2^53, and unlike bigint it is read as a number.
      .addColumn("seq", "double precision", (column) => column.notNull())
      .addPrimaryKeyConstraint("stint_checkpoints_key", ["reader", "partition"])
      .execute();
    await db.schema
      .createTable("stint_runs")
      .addColumn("run_id", "text", (column) => column.primaryKey())
      .addColumn("workspace", "text", (column) => column.notNull())
      .addColumn("space_id", "text", (column) => column.notNull())
      .addColumn("agent", "text", (column) => column.notNull())
      .addColumn("parent_id", "text")
      .addColumn("search_text", "text", (column) => column.notNull())
      .addColumn("status", "text", (column) => column.notNull())
      .addColumn("requested_at", "text", (column) => column.notNull())
      .addColumn("exists", "boolean", (column) => column.notNull())
      .addColumn("log", "text", (column) => column.notNull())
      .execute();
    const index = (name: string, columns: string[]): Promise<void> =>
      db.schema.createIndex(name).on("stint_runs").columns(columns).execute();
    await index("stint_runs_by_time", ["requested_at", "run_id"]);
    await index("stint_runs_by_workspace", ["workspace", "requested_at", "run_id"]);
    // The other indexes soon find completed runs, which are most.
    await sql`create index stint_runs_by_status on stint_runs (status, requested_at, run_id)
      where status <> 'completed'`.execute(db);
    await db.schema
      .createIndex("stint_runs_by_parent")
      .on("stint_runs")
      .column("parent_id")
      .where("parent_id", "is not", null)
      .execute();
  },
  down: dropTables("stint_runs", "stint_checkpoints"),
};

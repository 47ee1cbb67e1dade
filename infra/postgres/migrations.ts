import { type Kysely, type Migration, type MigrationResultSet, Migrator, NO_MIGRATIONS } from "kysely";
import type { Database } from "./tables.ts";

/** Applied in the order of their names. One that has been released never changes. */
const migrations: Record<string, Migration> = {
  "001-runs": {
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
        .addColumn("status", "text", (column) => column.notNull())
        .addColumn("requested_at", "text", (column) => column.notNull())
        .addColumn("exists", "boolean", (column) => column.notNull())
        .addColumn("log", "text", (column) => column.notNull())
        .execute();
      const index = (name: string, columns: string[]): Promise<void> =>
        db.schema.createIndex(name).on("stint_runs").columns(columns).execute();
      await index("stint_runs_by_time", ["requested_at", "run_id"]);
      await index("stint_runs_by_workspace", ["workspace", "requested_at", "run_id"]);
    },
    down: dropTables("stint_runs", "stint_checkpoints"),
  },
};

function dropTables(...tables: string[]): (db: Kysely<unknown>) => Promise<void> {
  return async (db) => {
    for (const table of tables) await db.schema.dropTable(table).ifExists().execute();
  };
}

function migratorFor(db: Database): Migrator {
  return new Migrator({
    db,
    provider: { getMigrations: async () => migrations },
    migrationTableName: "stint_migrations",
    migrationLockTableName: "stint_migrations_lock",
  });
}

function check({ error }: MigrationResultSet): void {
  if (error) throw error;
}

export async function migrate(db: Database): Promise<void> {
  check(await migratorFor(db).migrateToLatest());
}

/** Leaves empty tables. The projector notices, and fills them from the start of the journal. */
export async function recreateTables(db: Database): Promise<void> {
  check(await migratorFor(db).migrateTo(NO_MIGRATIONS));
  await migrate(db);
}

import type { Kysely } from "kysely";
import type { Migration } from "kysely/migration";
import { dropTables } from "./drop-tables.ts";

export interface MeterTables {
  /** Only runs that have not ended. `labels` is JSON text. */
  stint_meter_runs: { run_id: string; labels: string; state: string };
  stint_meter_totals: { name: string; labels: string; value: number };
}

export const meterMigration: Migration = {
  async up(db: Kysely<unknown>) {
    await db.schema
      .createTable("stint_meter_runs")
      .addColumn("run_id", "text", (column) => column.primaryKey())
      .addColumn("labels", "text", (column) => column.notNull())
      .addColumn("state", "text", (column) => column.notNull())
      .execute();
    await db.schema
      .createTable("stint_meter_totals")
      .addColumn("name", "text")
      .addColumn("labels", "text")
      .addColumn("value", "double precision", (column) => column.notNull())
      .addPrimaryKeyConstraint("stint_meter_totals_key", ["name", "labels"])
      .execute();
  },
  down: dropTables("stint_meter_runs", "stint_meter_totals"),
};

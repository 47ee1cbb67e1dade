import type { Kysely } from "kysely";
import type { Migration } from "kysely/migration";
import { dropTables } from "./drop-tables.ts";

/** `notice` and `delivery` are JSON as text. Unlike jsonb, that can hold a NUL or half a surrogate pair. */
export interface NoticesTables {
  stint_notices: { notice_id: string; workspace: string; type: string; at: string; notice: string };
  stint_deliveries: { delivery_id: string; notice_id: string; status: string; delivery: string };
}

export const noticesMigration: Migration = {
  async up(db: Kysely<unknown>) {
    const create = (table: string, key: string, columns: string[]): Promise<void> =>
      columns
        .reduce((all, name) => all.addColumn(name, "text", (column) => column.notNull()), db.schema.createTable(table))
        .addColumn(key, "text", (column) => column.primaryKey())
        .execute();
    await create("stint_notices", "notice_id", ["workspace", "type", "at", "notice"]);
    await create("stint_deliveries", "delivery_id", ["notice_id", "status", "delivery"]);
    await db.schema
      .createIndex("stint_notices_by_time")
      .on("stint_notices")
      .columns(["workspace", "at", "notice_id"])
      .execute();
    await db.schema.createIndex("stint_deliveries_by_notice").on("stint_deliveries").column("notice_id").execute();
  },
  down: dropTables("stint_notices", "stint_deliveries"),
};

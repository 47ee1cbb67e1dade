import type { Kysely } from "kysely";
import type { Migration } from "kysely/migration";
import { dropTables } from "./drop-tables.ts";

export interface ApprovalsTables {
  stint_approvals: {
    approval_id: string;
    workspace: string;
    correlation_id: string;
    status: string;
    requested_at: string;
    /** An ApprovalRecord as JSON text. */
    record: string;
  };
}

export const approvalsMigration: Migration = {
  async up(db: Kysely<unknown>) {
    let table = db.schema
      .createTable("stint_approvals")
      .addColumn("approval_id", "text", (column) => column.primaryKey());
    for (const name of ["workspace", "correlation_id", "status", "requested_at", "record"]) {
      table = table.addColumn(name, "text", (column) => column.notNull());
    }
    await table.execute();
    for (const first of ["workspace", "status"]) {
      const index = db.schema.createIndex(`stint_approvals_by_${first}`).on("stint_approvals");
      await index.columns([first, "requested_at", "approval_id"]).execute();
    }
  },
  down: dropTables("stint_approvals"),
};

import type { Kysely } from "kysely";
import type { Migration } from "kysely/migration";
import { dropTables } from "./drop-tables.ts";
import { createEntityTable, type EntityRow } from "./entity-table.ts";

export interface TicketsTables {
  stint_tickets: EntityRow & Partial<Record<"assignee" | "parent_id" | "orchestration_id", string>>;
  stint_orchestrations: EntityRow;
  stint_follow_ups: EntityRow;
}

export const ticketsMigration: Migration = {
  async up(db: Kysely<unknown>) {
    await createEntityTable(db, "stint_tickets", ["assignee", "parent_id", "orchestration_id"]);
    await createEntityTable(db, "stint_orchestrations");
    await createEntityTable(db, "stint_follow_ups");
  },
  down: dropTables("stint_tickets", "stint_orchestrations", "stint_follow_ups"),
};

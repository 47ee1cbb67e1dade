import type { Kysely } from "kysely";
import type { Migration } from "kysely/migration";
import { dropTables } from "./drop-tables.ts";
import { createEntityTable, type EntityRow } from "./entity-table.ts";

export interface GoalsTables {
  stint_goals: EntityRow;
}

export const goalsMigration: Migration = {
  up: (db: Kysely<unknown>) => createEntityTable(db, "stint_goals"),
  down: dropTables("stint_goals"),
};

import type { Migration } from "kysely";
import { dropTables } from "./drop-tables.ts";

export interface GoalsTables {}

export const goalsMigration: Migration = { async up() {}, down: dropTables() };

import type { Migration } from "kysely";
import { dropTables } from "./drop-tables.ts";

export interface BudgetsTables {}

export const budgetsMigration: Migration = { async up() {}, down: dropTables() };

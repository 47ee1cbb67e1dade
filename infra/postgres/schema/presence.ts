import type { Migration } from "kysely";
import { dropTables } from "./drop-tables.ts";

export interface PresenceTables {}

export const presenceMigration: Migration = { async up() {}, down: dropTables() };

import type { Migration } from "kysely";
import { dropTables } from "./drop-tables.ts";

export interface ApprovalsTables {}

export const approvalsMigration: Migration = { async up() {}, down: dropTables() };

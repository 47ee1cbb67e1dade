import type { Migration } from "kysely";
import { dropTables } from "./drop-tables.ts";

export interface NoticesTables {}

export const noticesMigration: Migration = { async up() {}, down: dropTables() };

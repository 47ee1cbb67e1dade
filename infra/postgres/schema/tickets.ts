import type { Migration } from "kysely";
import { dropTables } from "./drop-tables.ts";

export interface TicketsTables {}

export const ticketsMigration: Migration = { async up() {}, down: dropTables() };

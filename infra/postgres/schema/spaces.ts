import type { Migration } from "kysely";
import { dropTables } from "./drop-tables.ts";

export interface SpacesTables {}

export const spacesMigration: Migration = { async up() {}, down: dropTables() };

import type { Migration } from "kysely";
import { dropTables } from "./drop-tables.ts";

export interface PipelinesTables {}

export const pipelinesMigration: Migration = { async up() {}, down: dropTables() };

import type { Kysely } from "kysely";

export function dropTables(...tables: string[]): (db: Kysely<unknown>) => Promise<void> {
  return async (db) => {
    for (const table of tables) await db.schema.dropTable(table).ifExists().execute();
  };
}

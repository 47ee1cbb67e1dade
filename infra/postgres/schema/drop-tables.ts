import { type Kysely, sql } from "kysely";

export function dropTables(...tables: string[]): (db: Kysely<unknown>) => Promise<void> {
  return async (db) => {
    // A projection locks its checkpoint before its tables. Any other order here could deadlock with it.
    await sql`lock table stint_checkpoints`.execute(db);
    for (const table of tables) await db.schema.dropTable(table).ifExists().execute();
  };
}

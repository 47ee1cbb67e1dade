import type { Kysely } from "kysely";

/** An entity's state, with what a list is filtered and ordered by. */
export interface EntityRow {
  id: string;
  workspace: string;
  status: string;
  created_at: string;
  /** JSON text. Unlike jsonb, that can hold a NUL or half a surrogate pair. */
  state: string;
}

/** Each of `filters` is one more text column, with an index for paging through one of its values. */
export async function createEntityTable(db: Kysely<unknown>, name: string, filters: string[] = []): Promise<void> {
  let table = db.schema.createTable(name).addColumn("id", "text", (column) => column.primaryKey());
  for (const required of ["workspace", "status", "created_at", "state"])
    table = table.addColumn(required, "text", (column) => column.notNull());
  for (const filter of filters) table = table.addColumn(filter, "text");
  await table.execute();
  for (const filter of ["workspace", ...filters])
    await db.schema.createIndex(`${name}_by_${filter}`).on(name).columns([filter, "created_at", "id"]).execute();
}

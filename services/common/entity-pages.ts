import type { Kysely } from "kysely";
import { newestFirst, type Page } from "../../infra/postgres/paging.ts";
import type { EntityRow } from "../../infra/postgres/schema/entity-table.ts";
import type { Database, Tables } from "../../infra/postgres/tables.ts";

export type EntityTable = { [Name in keyof Tables]: Tables[Name] extends EntityRow ? Name : never }[keyof Tables];

/** The database as far as all entity tables are alike. */
export function entityTablesOf(db: Database): Kysely<Record<string, EntityRow>> {
  return db as unknown as Kysely<Record<string, EntityRow>>;
}

/** The states of a table's entities, newest first. */
export async function pageOfStates<State, Table extends EntityTable = EntityTable>(
  db: Database,
  name: Table,
  { where, ...page }: Page & { where: Partial<Tables[Table]> },
): Promise<State[]> {
  const table: EntityTable = name;
  const rows = await entityTablesOf(db)
    .selectFrom(table)
    .select("state")
    .where((row) => row.and(where as Partial<EntityRow>))
    .$call(newestFirst(table, ["created_at", "id"], page))
    .execute();
  return rows.map(({ state }) => JSON.parse(state) as State);
}

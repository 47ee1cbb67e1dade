import { type Kysely, sql } from "kysely";
import type { EntityRow } from "../../infra/postgres/schema/entity-table.ts";
import type { Database, Tables } from "../../infra/postgres/tables.ts";

export type EntityTable = { [Name in keyof Tables]: Tables[Name] extends EntityRow ? Name : never }[keyof Tables];

/** The database as far as all entity tables are alike. */
export function entityTablesOf(db: Database): Kysely<Record<string, EntityRow>> {
  return db as unknown as Kysely<Record<string, EntityRow>>;
}

interface Page<Table extends EntityTable> {
  where: Partial<Tables[Table]>;
  limit: number;
  /** The last id of the page before. */
  before?: string;
}

/** The states of a table's entities, newest first. */
export async function pageOfStates<State, Table extends EntityTable = EntityTable>(
  db: Database,
  name: Table,
  { where, limit, before }: Page<Table>,
): Promise<State[]> {
  const table = entityTablesOf(db).selectFrom(name as EntityTable);
  let page = table.select("state").where((row) => row.and(where as Partial<EntityRow>));
  if (before) {
    page = page.where(sql<boolean>`(created_at, id) < ${table.select(["created_at", "id"]).where("id", "=", before)}`);
  }
  const rows = await page.orderBy("created_at", "desc").orderBy("id", "desc").limit(limit).execute();
  return rows.map(({ state }) => JSON.parse(state) as State);
}

import { type SelectQueryBuilder, sql } from "kysely";
import type { Tables } from "./tables.ts";

export interface Page {
  limit: number;
  /** The last id of the page before. */
  before?: string;
}

/** For a query's `$call`. A page starts after a row, not at an offset, so new rows do not shift it. */
export function newestFirst<Table extends keyof Tables>(
  table: Table,
  [timeColumn, idColumn]: [time: keyof Tables[Table] & string, id: keyof Tables[Table] & string],
  { limit, before }: Page,
): <Db, From extends keyof Db, Row>(query: SelectQueryBuilder<Db, From, Row>) => SelectQueryBuilder<Db, From, Row> {
  const [time, id] = [sql.ref(timeColumn), sql.ref(idColumn)];
  const isOlder = sql<boolean>`(${time}, ${id}) < (select ${time}, ${id} from ${sql.table(table)} where ${id} = ${before})`;
  return (query) => (before ? query.where(isOlder) : query).orderBy(time, "desc").orderBy(id, "desc").limit(limit);
}

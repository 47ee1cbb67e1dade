import type { Projection } from "../../infra/postgres/projection.ts";
import type { EntityRow } from "../../infra/postgres/schema/entity-table.ts";
import type { Tables } from "../../infra/postgres/tables.ts";
import type { Entity, EntityKind } from "../../schemas/events/entities.ts";
import { type EntityTable, entityTablesOf } from "../common/entity-pages.ts";
import { commitsOf, entityIdsIn } from "./commits.ts";

type Columns<Table extends EntityTable> = Omit<Tables[Table], "id" | "workspace" | "created_at" | "state">;

/** Keeps one row for each entity of a kind, with the same fold that its service decides from. */
export function projectEntities<Kind extends EntityKind, State, Table extends EntityTable>(
  entity: Entity<Kind, State>,
  name: Table,
  columnsOf: (state: State) => Columns<Table>,
): Projection {
  return {
    wants: (kind) => kind === entity.kind,
    async apply(transaction, all) {
      const commits = commitsOf(entity.kind, all);
      if (commits.length === 0) return;
      const [db, table] = [entityTablesOf(transaction), name as EntityTable];
      const ids = entityIdsIn(commits);
      const stored = await db.deleteFrom(table).where("id", "in", ids).returningAll().execute();
      const rows = new Map(stored.map((row) => [row.id, { ...row, state: JSON.parse(row.state) as State }]));
      for (const {
        entity: { id },
        origin,
        events,
        restates,
      } of commits) {
        const first = { id, workspace: origin.workspace, status: "", created_at: events[0]?.at ?? "" };
        const row = (!restates && rows.get(id)) || { ...first, state: entity.initial };
        rows.set(id, { ...row, state: events.reduce(entity.evolve, row.state) });
      }
      const changed = [...rows.values()].map((row): EntityRow => ({
        ...row,
        ...columnsOf(row.state),
        state: JSON.stringify(row.state),
      }));
      await db.insertInto(table).values(changed).execute();
    },
  };
}

import type { Kysely } from "kysely";
import type { Migration } from "kysely/migration";
import type { EndStatus } from "../../../schemas/run.ts";
import { dropTables } from "./drop-tables.ts";

interface AgentsRun {
  workspace: string;
  agent: string;
  run_id: string;
}

/** Only the presence roster writes these. */
export interface PresenceTables {
  stint_open_runs: AgentsRun & { state: "pending" | "running" | "blocked"; since: string };
  /** One row for each agent. */
  stint_last_endings: AgentsRun & { status: EndStatus; ended_at: string };
}

export const presenceMigration: Migration = {
  async up(db: Kysely<unknown>) {
    const create = (table: string, columns: string[], key: string[]): Promise<void> =>
      ["workspace", "agent", "run_id", ...columns]
        .reduce((all, name) => all.addColumn(name, "text", (column) => column.notNull()), db.schema.createTable(table))
        .addPrimaryKeyConstraint(`${table}_key`, key as never[])
        .execute();
    await create("stint_open_runs", ["state", "since"], ["run_id"]);
    await create("stint_last_endings", ["status", "ended_at"], ["workspace", "agent"]);
  },
  down: dropTables("stint_open_runs", "stint_last_endings"),
};
